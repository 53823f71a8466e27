"""Does an FAQ keep its accuracy after unrelated exchanges, and beside logs?

python benchmarks/histories.py FAQ_TASK_DIR LOGS_FILE [--cases N]
"""

import random
import tempfile
from pathlib import Path

import typer
from tasks import answerable, source_of, top1

from chatbot import Bot


def main(task: Path, logs: Path, cases: int = 800) -> None:
    rng = random.Random(0)
    everything = answerable(task)
    asked = rng.sample(everything, min(cases, len(everything)))

    def score(title: str, bot: Bot, histories: list[list[str]]) -> None:
        replies = [reply.candidates[0].text if reply.candidates else "" for reply in bot.answer_all(histories)]
        print(f"{title}: top1 {top1(asked, replies):.3f} on {len(asked)} cases", flush=True)

    with tempfile.TemporaryDirectory() as index, Bot.build([source_of(task)], index, trusted=True) as bot:
        score("asked first", bot, [case.history for case in asked])
        others = [rng.sample([other for other in everything if other.accept != case.accept], 3) for case in asked]
        earlier = [[turn for other in three for turn in (other.history[-1], min(other.accept))] for three in others]
        score("after three other exchanges", bot, [a + case.history for a, case in zip(earlier, asked, strict=True)])
        Bot.build([logs], index, minutes=0, trusted=True).close()
        score("with the logs added", bot, [case.history for case in asked])


if __name__ == "__main__":
    typer.run(main)
