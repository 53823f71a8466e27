"""The benchmarks' layouts are recognised without options, and give the same groups."""

import gzip

import pytest

from chatbot.errors import ChatbotError
from chatbot.records import Group
from chatbot.sources import files
from chatbot.sources.benchmarks import is_benchmark, read_groups
from chatbot.sources.reading import read_sources

WIFI = Group(("hello my wifi drops", "which card"), ("an intel one", "dark theme"), (True, False))
MARKED = "hello __eou__ my wifi drops __eou__ __eot__ which card __eou__ __eot__"
TABS = "1\thello my wifi drops\t\twhich card\tan intel one\n0\thello my wifi drops\t\twhich card\tdark theme\n"


def write(folder, name, content):
    (folder / name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    return folder / name


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test.txt", TABS),
        ("test.txt.gz", "\ufeff" + TABS.replace("\n", "\r\n")),
        ("train.csv", f"Context,Utterance,Label\n{MARKED},an intel one __eou__,1.0\n{MARKED},dark theme __eou__,0\n"),
        ("test.csv", f"Context,Ground Truth Utterance,Distractor_0\n{MARKED},an intel one __eou__,dark theme\n"),
        ("test.txt", f"0\t{MARKED}\t17\t42\n"),
        ("test.txt", "0\thello my wifi drops __EOS__ which card\t17\t42\n"),
        ("test.txt", "0\thello my wifi drops _EOS_ which card _EOS_\t17\t42\n"),
    ],
)
def test_layouts(tmp_path, monkeypatch, name, content, streamed):
    if streamed:
        monkeypatch.setattr(files, "STREAMED_FROM_BYTES", 10)
    write(tmp_path, "responses.txt", "17\tan intel one\n42\tdark theme\n")
    path = write(tmp_path, name, content)
    assert list(read_groups(path)) == [WIFI]
    (source,) = read_sources([tmp_path])
    assert [(entry.context, entry.reply) for entry in source.entries] == [
        (WIFI.context[:1], "which card"),
        (WIFI.context, "an intel one"),
    ]


def test_segmented_chinese_is_joined_but_latin_words_stay_apart(tmp_path):
    (group,) = read_groups(write(tmp_path, "test.txt", "1\t周末 去 哪儿 ？\t听 my hometown 这 首 歌\n"))
    assert (group.context, group.candidates) == (("周末去哪儿？",), ("听my hometown这首歌",))


def test_neighbouring_groups_with_one_context_stay_apart(tmp_path):
    lines = "".join(f"1\t{context}\tyes\n0\t{context}\tno\n" for context in "abbcd")
    assert [len(group.labels) for group in read_groups(write(tmp_path, "dev.txt", lines))] == [2] * 5


def test_a_numbered_table_is_no_benchmark(tmp_path):
    assert not is_benchmark(write(tmp_path, "a.tsv", "0\tOpen?\tYes\n1\tWhen?\tNine\n2\tWhere?\tHere\n"))
    assert not is_benchmark(write(tmp_path, "b.tsv", "id\tquestion\tanswer\n1\tOpen?\tYes\n"))


@pytest.mark.parametrize(
    ("content", "responses", "message"),
    [
        (TABS + "yes\ta\tb\n", None, "line 3: expected a label"),
        ("0\ta _EOS_\t1\t2\n", None, "responses.txt is missing"),
        ("0\ta _EOS_\t1\tNA\n1\ta _EOS_\tNA\t1|9\n", "1\tb\n", "line 2: reply 9 is not in"),
        ("just prose\n", None, "not a benchmark file"),
    ],
)
def test_faults_are_named(tmp_path, content, responses, message):
    if responses:
        write(tmp_path, "responses.txt", responses)
    with pytest.raises(ChatbotError, match=message):
        list(read_groups(write(tmp_path, "test.txt", content)))
