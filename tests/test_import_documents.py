"""Markdown, HTML, Word, PDF and plain text, alone and as a help centre's folder."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from source_support import answers, docx, notes, paragraph, pdf, read_file, run, write, zipped

from chatbot.errors import ChatbotError
from chatbot.sources.options import ReadOptions
from chatbot.sources.pages.rendering import escaped
from chatbot.sources.reading import read_sources

Q1, A1, Q2, A2 = "Do you rent tents?", "Yes, by the day.", "Can I bring a dog?", "Only on a lead."
CAMPING = {Q1: A1, Q2: A2}
LAYOUTS = [
    ("md", "# FAQ\n\nAsk away.\n\n", "## {q}\n\n{a}\n\n", ""),
    ("md", "", "# {q}\n{a}\n", ""),
    ("md", "", "###{q}\n{a}\n", ""),
    ("md", "", "##\xa0{q}\n{a}\n", ""),
    ("md", "---\ntitle: Help: camping\n---\n- [One](#one)\n- [Two](#two)\n\n", "### 1. {q} {{#x}}\n{a}\n\n", ""),
    ("md", "", "### {q}\n{a}\n\n[Back to top](#)\n\n", ""),
    ("md", "", "**{q}**\n{a}\n\n", ""),
    ("md", "", "**{q}** {a}\n\n", ""),
    ("md", "", "**Q: {q}**\n\n**A:** {a}\n\n---\n\n", ""),
    ("md", "", "**Q**: {q}  \n**A**: {a}\n\n", ""),
    ("md", "", "Q: {q}\nA: {a}\n", ""),
    ("md", "", "#### Q2. {q}\n\nA. {a}\n\n", ""),
    ("md", "", "1. **{q}**\n\n   {a}\n", ""),
    ("md", "", "- **{q}** {a}\n", ""),
    ("md", "", "- {q}\n  - {a}\n", ""),
    ("md", "", "* Q: {q}\n* A: {a}\n\n", ""),
    ("md", "", "> **{q}**\n\n{a}\n\n", ""),
    ("md", "", "> {q}\n\n{a}\n\n", ""),
    ("md", "", "{q}\n: {a}\n\n", ""),
    ("md", "", "<details>\n<summary><b>{q}</b></summary>\n\n{a}\n\n</details>\n\n", "Thanks for reading."),
    ("md", "", '??? question "{q}"\n\n    {a}\n\n', ""),
    ("md", "| Question | Answer |\n|---|---|\n", "| {q} | {a} |\n", ""),
    ("mdx", "import Tabs from '@theme/Tabs';\n\n", '<Accordion title="{q}">\n  {a}\n</Accordion>\n', ""),
    ("html", "<div class=navbar>Home</div>", "<h3>{q}<a href=#x>¶</a></h3>{a}", "<div id=footer>© Us</div>"),
    ("html", "<dl>", "<dt>{q}<dd>{a}", "</dl><p>Thanks for reading."),
    ("html", "", "<p><b>{q}</b><br>{a}", ""),
    ("html", "", "<p><span style='font-weight:700'>{q}</span><p>{a}", ""),
    ("html", "<table>", "<tr><td>{q}<td>{a}", "</table>"),
    ("html", "", "<div class=item><h2><button>{q}</button></h2><div hidden>{a}</div></div>", "<p>Write to us"),
    ("html", "", "<div class=row><div class=faq-question><span>{q}</span><i>+</i></div><div>{a}</div></div>", ""),
    ("html", "<ul>", "<li><a data-toggle=collapse href=#c>{q}</a><div>{a}</div>", "</ul>"),
    ("html", "<form>", "<div itemscope><span itemprop=name>{q}</span><div>{a}</div></div>", "<button>Send</button>"),
    ("txt", "Our FAQ\n\n", "Q: {q}\nA: {a}\n\n", ""),
    ("txt", "", "问题1：{q} 答：{a}\n", ""),
    ("txt", "", "Question 1: {q}\n\nAnswer: {a}\n\nMore topics\n\n", "Q: Unanswered?"),
    ("txt", "", "{q}\n{a}\n", ""),
    ("txt", f"1. {Q1}\n1. {Q2}\n\n", "1. {q}\n\n    {a}\n\n", ""),
]  # fmt: skip


@pytest.mark.parametrize(("suffix", "start", "item", "end"), LAYOUTS)
def test_questions_are_found_however_they_are_marked_and_saved(tmp_path, suffix, start, item, end):
    text = start + "".join(item.format(q=question, a=answer) for question, answer in CAMPING.items()) + end
    for saved in (text, text.replace("\n", "\r\n").encode("utf-8-sig"), text.replace("\n", "\r\n").encode("utf-16")):
        found = answers(read_file(tmp_path, f"faq.{suffix}", saved))
        assert {question: answer.removeprefix("- ") for question, answer in found.items()} == CAMPING


def test_an_answer_keeps_its_links_lists_code_and_subheadings(tmp_path):
    answer = (
        "See [the map](https://example.com/map) & edit my_file.\n\n3. Park\n4. Walk\n   - slowly\n\n"
        "```sh\n## Why not?\necho {{ name }} <b>\n```\n\n| Size | Price |\n| --- | --- |\n| S | 5 |"
    )
    text = f"## Trips\n### How do I get there?\n{answer}\n#### By bus\nPress <Enter>.\n\n**Note:**\n\nBe early.\n"
    source = read_file(tmp_path, "faq.md", f"# FAQ\n{text}### The gate is shut at night\nRing.\n### {Q1}\n{A1}")
    assert answers(source) == {
        "How do I get there?": f"{answer}\n\n**By bus**\n\nPress \\<Enter>.\n\n**Note:**\n\nBe early.",
        "The gate is shut at night": "Ring.",
        Q1: A1,
    }
    assert (source.entries[0].row, source.entries[0].category, source.entries[0].markdown) == (3, "Trips", True)


def test_questions_inside_an_answer_stay_in_it(tmp_path):
    answer = (
        "- **Is it zipped?** Zip it.\n- **Is it pegged?** Peg it.\n\n| Check | Do |\n| --- | --- |\n| Wet? | Dry it |"
    )
    answer += "\n\n**Still wet?** Ring us."
    source = read_file(tmp_path, "faq.md", f"## Why does it leak?\n{answer}\n\n## {Q1}\n{A1}")
    assert answers(source) == {"Why does it leak?": answer, Q1: A1}


def test_a_saved_article_comes_without_its_site(tmp_path):
    page = (
        "<header><a href=/>Camp</a></header><main><aside class=article-sidebar><h3>In this section</h3></aside>"
        "<header><h1>Tents</h1><div class=article-author>Staff, last May</div></header><p>Two sizes.</p>"
        "<h2><a class=header href=#p>Pitching</a></h2><p>Peg it.</p>"
        "<div class=article-votes>Helpful?</div><p>© 2031 Camp</p></main>"
    )
    assert answers(read_file(tmp_path, "1.html", page)) == {"Tents": "Two sizes.", "Tents: Pitching": "Peg it."}


def test_chinese_bold_questions_need_no_space_after_them(tmp_path):
    source = read_file(
        tmp_path, "faq.md", "**能带狗吗？**可以。\n\n**1、如何退订**\n\n**注意：**提前一天。".encode("gb18030")
    )
    assert answers(source) == {"能带狗吗？": "可以。", "如何退订": "**注意：** 提前一天。"}


def test_a_question_with_no_answer_never_borrows_the_next_one(tmp_path):
    source = read_file(tmp_path, "faq.md", f"## Is it free?\n## {Q1}\n{A1}\n## ~~Old?~~\nGone.\n## {Q2}\n{A2}")
    assert answers(source) == CAMPING
    assert "Questions with no answer: 'Is it free?'" in notes(source)


def test_a_question_that_comes_twice_is_asked_with_its_topic(tmp_path):
    source = read_file(tmp_path, "faq.md", "## Tents\n### How much?\n12\n## Kayaks\n### How much?\n30")
    assert answers(source) == {"Tents: How much?": "12", "Kayaks: How much?": "30"}


def test_plain_text_stays_plain(tmp_path):
    answer = "Edit __init__.py, <b>today</b>.\nA. First\nB. Second\n\nIs that all?\n\nYes."
    source = read_file(tmp_path, "faq.txt", f"Q: How do I\n   begin?\nA: {answer}")
    assert answers(source) == {"How do I begin?": answer}
    assert not source.entries[0].markdown


@pytest.mark.parametrize("shown", [f"<h2>{Q1}</h2><p>{A1}</p>", f"<div><div>{Q1}</div><div>{A1}</div></div>", ""])
def test_schema_org_questions_count_once(tmp_path, shown):
    entities = [{"@type": "Question", "name": q, "acceptedAnswer": {"text": f"<p>{a}</p>"}} for q, a in CAMPING.items()]
    data = json.dumps({"@graph": [{"@type": "FAQPage", "mainEntity": entities}]})
    page = f'<head><script type="application/ld+json">{data}</script></head><body><h1>FAQ</h1>{shown}</body>'
    assert answers(read_file(tmp_path, "faq.html", page)) == CAMPING


def test_a_table_in_a_document_gives_only_its_public_and_published_answers(tmp_path):
    table = f"|Question|Internal answer|Answer|Status|\n|-|-|-|-|\n|{Q1}|Upsell|{A1}|Live|\n|{Q2}|x|Maybe|Draft|"
    source = read_file(tmp_path, "faq.md", table)
    assert answers(source) == {Q1: A1}
    assert "'Internal answer'" in notes(source)


def test_word_files_show_what_their_reader_sees(tmp_path):
    link = f'<w:hyperlink r:id="link">{run("the map")}</w:hyperlink>'
    file = docx(
        paragraph("Camping FAQ", style="a3"),
        paragraph(f"{Q1} 2", style="TOC1"),
        paragraph(Q1, style="2"),
        paragraph(A1, run(" Charge double in May.", "vanish")),
        paragraph(run("Where ", "b"), run("are you?", "b", "i")),
        paragraph("See ", link),
        paragraph("North gate", style="Dot"),
        paragraph(run("Is it free?", "b", "strike")),
        paragraph("It was."),
        f"<w:tbl><w:tr><w:tc>{paragraph(Q2)}</w:tc><w:tc>{paragraph(A2)}</w:tc></w:tr></w:tbl>",
    )
    expected = CAMPING | {"Where are you?": "See [the map](https://example.com/map)\n\n- North gate"}
    assert answers(read_file(tmp_path, "faq.docx", file)) == expected


def test_a_word_file_with_no_styles(tmp_path):
    file = docx(
        *map(paragraph, ["常见问题", "1、能带狗吗？", "可以。", "2、如何退订", "提前一天。", "3、几点关门？", "五点。"])
    )
    assert answers(read_file(tmp_path, "faq.docx", file)) == {
        "能带狗吗？": "可以。",
        "如何退订": "提前一天。",
        "几点关门？": "五点。",
    }


@pytest.mark.parametrize(
    ("font", "size", "label"), [("B", 11, ""), ("R", 14, ""), ("R", 11, "Q: "), ("R", 11, "1. "), ("R", 11, "")]
)
def test_pdf_lines_become_answers_without_headers_and_footers(tmp_path, font, size, label):
    long = "We have tents for two, four and six people, and each of them comes with pegs, a mallet and a"
    first = [
        (font, size, 700, label + Q1),
        ("R", 11, 686, long),
        ("R", 11, 672, "groundsheet."),
        ("C", 11, 640, "rent *"),
    ]
    second = [(font, size, 700, label + Q2), ("R", 11, 686, A2, "https://example.com/dogs")]
    pages = [
        [("R", 9, 760, "Lakeside Camping"), *lines, ("R", 9, 30, f"Page {n} of 2")]
        for n, lines in [(1, first), (2, second)]
    ]
    assert answers(read_file(tmp_path, "faq.pdf", pdf(*pages))) == {
        Q1: f"{long} groundsheet.\n\n```\nrent *\n```",
        Q2: f"[{A2}](https://example.com/dogs)",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("faq.pdf", pdf(b"0 0 612 792 re f"), "scanned"),
        ("faq.pdf", "Q: A?", "not a readable PDF"),
        ("faq.docx", b"\xd0\xcf\x11\xe0", "not a readable Word file"),
        ("faq.html", "<div id=app></div><script>start()</script>", "no text"),
        ("faq.html", "<meta http-equiv=refresh content='0;url=new.html'><p>Moved.", "no text"),
        ("faq.md", "---\ndraft: true\n---\n## Why?\nBecause.", "draft"),
        ("faq.txt", "Just a note to self.", "Q: and A:"),
        ("faq.zip", "PK", "not a readable zip"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_document_that_gives_nothing_says_why(tmp_path, name, content, message):
    with pytest.raises(ChatbotError, match=f"{name}.*{message}"):
        read_file(tmp_path, name, content)


CENTRE = {
    "trips/kayak.md": "---\ntitle: Kayak trips\n---\n{% include banner.html %}\n{{ page.title }} start at the "
    "[jetty](../places/index.md#jetty). ![](a.png)\n{% comment %}Margin 80%{% endcomment %}\n\n## What to wear\n\n"
    "{{< note >}}Read [this](gone.md).{{< /note >}} It costs {{ site.price }}.\n\n"
    "## Related articles\n\n- [Tents](/tents)",
    "places/index.md": "# Places\n\n## Jetty\n\nBehind the [shop]({{ site.baseurl }}/shop).",
    "trips/new.md": "+++\ndraft = true\n+++\nSecret.",
    "trips/_category_.json": '{"label": "Trips"}',
    "trips/empty.md": "",
    "README.md": "How to build this site.",
}


def test_a_help_centre_gives_an_entry_for_each_section(tmp_path):
    (source,) = read_sources([write(tmp_path, CENTRE)])
    assert answers(source) == {
        "Places: Jetty": "Behind the shop.",
        "Places": "Behind the shop.",
        "Kayak trips": "Kayak trips start at the jetty.",
        "Kayak trips: What to wear": "Read this. It costs ….",
    }
    assert [entry.category for entry in source.entries] == ["places", "places", "trips", "trips"]
    assert all(name in notes(source) for name in ("trips/new.md", "README.md", "empty.md", "--base-url"))


def test_a_base_url_makes_links_work_and_links_each_answer_to_its_article(tmp_path):
    site = "https://example.com/help"
    found = answers(read_sources([write(tmp_path, CENTRE)], ReadOptions(base_url=site))[0])
    assert found["Places"] == f"Behind the [shop]({site}/shop).\n\n[Places]({site}/places/#jetty)"
    assert f"[jetty]({site}/places/#jetty)" in found["Kayak trips"]
    assert (
        found["Kayak trips: What to wear"]
        == f"Read this. It costs ….\n\n[Kayak trips]({site}/trips/kayak#what-to-wear)"
    )
    with pytest.raises(ChatbotError, match="full address"):
        read_sources([tmp_path], ReadOptions(base_url="example.com"))


def test_a_zip_file_reads_as_its_folder_does(tmp_path):
    source = read_file(tmp_path, "help.zip", zipped({f"help/{name}": text for name, text in CENTRE.items()}))
    assert answers(source) == answers(read_sources([write(tmp_path / "help", CENTRE)])[0])
    assert {source.name, source.entries[0].source} == {str((tmp_path / "help.zip").resolve())}


def test_steps_stay_together_and_groups_survive_an_edit(tmp_path):
    text = "# Pitch a tent\n\n## Step 1\n\nUnroll.\n\n## Step 2\n\nPeg.\n\n## In wind\n\nAdd lines."
    before = read_file(tmp_path, "tent.md", text)
    assert answers(before)["Pitch a tent"] == "**Step 1**\n\nUnroll.\n\n**Step 2**\n\nPeg."
    after = read_file(tmp_path, "tent.md", "\n\n" + text.replace("Add", "Use"))
    assert [entry.group for entry in before.entries] == [entry.group for entry in after.entries]


def test_a_readme_beside_data_is_not_imported(tmp_path):
    (source,) = read_sources([write(tmp_path, {"faq.csv": "q,a\nx,y", "README.md": "## Who made this?\nWe did."})])
    assert answers(source) == {"x": "y"}


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"*_`\\[]()<>&#~!; a中", "amp", "http:"]), max_size=10).map("".join).map(str.strip))
def test_escaped_text_renders_as_itself(text):
    tokens = MarkdownIt().enable("strikethrough").parseInline(escaped(text))[0].children
    assert "".join(token.content if token.type == "text" else "?" for token in tokens) == text
