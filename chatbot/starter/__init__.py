"""The starter bot's sources: the help desk of a fictional shop, in English and Chinese. All of it is model-written.

`faq.csv` has the questions that stand alone. In `rentals.jsonl` the answer to "How much is it?" depends on
whether the conversation is about a kayak, a tent or a bike.
"""

from pathlib import Path

FILES: tuple[Path, ...] = (Path(__file__).with_name("faq.csv"), Path(__file__).with_name("rentals.jsonl"))

EXAMPLES: tuple[str, ...] = (
    "I'd like to rent a kayak",
    "How long does delivery take?",
    "How do I return an item?",
    "我想租帐篷",
    "怎么修改收货地址？",
    "运费是多少？",
)
