"""The starter bot: the help desk of a fictional shop, in English and Chinese. All of it is model-written."""

from pathlib import Path

FILES: tuple[Path, ...] = (Path(__file__).with_name("faq.csv"),)

EXAMPLES: tuple[str, ...] = (
    "I'd like to rent a kayak",
    "How long does delivery take?",
    "How do I return an item?",
    "我想租帐篷",
    "怎么修改收货地址？",
    "运费是多少？",
)
