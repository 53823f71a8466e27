import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from chatbot.cli.main import app

HOURS = [("When do you open?", "At nine."), ("Is there parking?", "Yes, behind the shop.")]


@pytest.fixture
def index(command, faq_file, tmp_path):
    status, printed = command("build", faq_file([*HOURS, ("No answer?", "")]), "--index", tmp_path / "index")
    assert status == 0
    assert "2 entries, 1 skipped" in printed
    assert "line 4 skipped" in printed
    return tmp_path / "index"


def test_ask_answers_and_stores_a_conversation(command, index):
    assert command("ask", "what time do you open", "--index", index) == (0, "At nine.\n")
    reply = json.loads(command("ask", "can I park there?", "--index", index, "--conversation", "c", "--json")[1])
    assert (reply["text"], [each["text"] for each in reply["candidates"]]) == (HOURS[1][1], [HOURS[1][1], "At nine."])
    assert json.loads(command("conversations", "list", "--json", "--index", index)[1])


def test_a_batch_on_stdin_gives_a_line_a_history_and_stores_nothing(command, index):
    lines = '{"history": ["hi", "hello", "when do you open"]}\n\n{"history": ["谁画了月亮"]}\n'
    arguments = [sys.executable, "-m", "chatbot", "ask", "--batch", "-", "--index", index]
    done = subprocess.run(arguments, input=lines.encode("utf-8-sig"), capture_output=True, check=True)
    first, second = map(json.loads, done.stdout.splitlines())
    assert (first["text"], second["text"], len(second["candidates"])) == ("At nine.", None, 2)
    assert command("conversations", "list", "--json", "--index", index) == (0, "")


@pytest.mark.parametrize(
    "line", ["{", "[]", '{"history": "hi"}', '{"history": []}', '{"history": [" "]}', '{"history": [1]}']
)
def test_a_bad_batch_line_is_named(command, tmp_path, line):
    (batch := tmp_path / "batch.jsonl").write_text('{"history": ["hi"]}\n' + line)
    error, printed = command("ask", "--batch", batch, "--index", tmp_path)
    assert ("batch.jsonl, line 2" in error, printed) == (True, "")


def test_bad_input_gets_a_short_error_and_leaves_the_bot_intact(command, index, tmp_path, faq_file):
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "bad.jsonl").write_text('{"turns": ["a", "b"]}\n{"turns": \n')
    good = faq_file([("When do you open?", "Never.")])
    for arguments, expected in (
        (["build", good, tmp_path / "missing.csv"], "missing.csv does not exist"),
        (["build", good, tmp_path / "empty.csv"], "empty.csv"),
        (["build", good, tmp_path / "bad.jsonl"], "bad.jsonl, line 2"),
        (["build", good, "--model", tmp_path], "holds no model"),
        (["ask", " "], "blank"),
        (["ask"], "either a message or --batch"),
        (["ask", "--batch", tmp_path / "missing.jsonl"], "missing.jsonl"),
    ):
        assert expected in command(*arguments, "--index", index)[0]
    assert "chatbot build" in command("ask", "hi", "--index", tmp_path / "none")[0]
    assert command("ask", "When do you open?", "--index", index) == (0, "At nine.\n")


def test_a_dry_run_shows_entries_and_writes_nothing(command, faq_file, tmp_path):
    printed = command("build", faq_file(HOURS), "--dry-run", "--index", tmp_path / "index")[1]
    assert "line 2: 'When do you open?' → 'At nine.'" in printed
    assert not (tmp_path / "index").exists()


def test_chinese_joining_an_english_bot_changes_the_word_model(command, index, faq_file):
    chinese = faq_file([("怎么修改收货地址", "在设置里改。")], "zh.csv")
    assert "multilingual" in command("build", chinese, "--index", index)[1]
    assert command("ask", "收货地址能改吗", "--index", index)[1] == "在设置里改。\n"
    assert command("ask", "when do you open", "--index", index)[1] == "At nine.\n"


def test_build_estimates_accuracy_and_lists_clashing_questions(command, faq_file, tmp_path):
    things = ["kayak", "tent", "bike", "stove", "ladder", "drill", "piano", "camera", "sofa", "heater"]
    rows = [
        (form.format(thing), f"See {thing}.") for thing in things for form in ("Got a {}?", "{} please", "I need a {}")
    ]
    alike = [(f"How {verb} I turn on overdraft protection?", f"Press {verb}.") for verb in ("do", "can")]
    printed = command(
        "build",
        faq_file([*rows, *HOURS, ("when do you open", "At ten."), *alike]),
        "--index",
        tmp_path / "i",
    )[1]
    assert "30 stored phrasings" in printed
    assert "overdraft protection?' (faq.csv, line 35) and 'How can I turn on" in printed
    assert re.search(r"line 34: this question has two answers.*\(faq.csv, line 32\) wins", printed)


def test_help_loads_no_heavy_library():
    code = "import sys, chatbot.cli.main; print(sorted({'torch', 'gradio', 'numpy', 'faiss'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_every_command_and_option_is_documented():
    manual = "".join(path.read_text(encoding="utf-8") for path in (Path(__file__).parent.parent / "docs").glob("*.md"))

    def names(command, path):
        yield path
        yield from (option for each in command.params for option in each.opts if option.startswith("--"))
        for name, child in getattr(command, "commands", {}).items():
            yield from names(child, f"{path} {name}".removeprefix("chatbot ") if " " in path else f"{path} {name}")

    assert [name for name in names(typer.main.get_command(app), "chatbot") if name not in manual] == []
