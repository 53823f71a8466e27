"""Other bots' exports: alternatives become wordings, contexts become follow-ups, and the rest is listed."""

import json

import pytest
from source_support import answers, notes, read_file, write, zipped

from chatbot.errors import ChatbotError
from chatbot.sources.reading import read_sources

RASA = {
    "domain.yml": """
version: "3.1"
slots:
responses:
  utter_greet:
  - text: Hello, {name}!
  - text: Hello!
  - text: Hi!
  - {text: "Yo", channel: slack}
  utter_tents: [{text: We have tents.}]
  utter_offer: [{text: "Want one?", buttons: [{title: "Yes", payload: /affirm}]}]
  utter_book: [{text: Ring the desk.}]
  utter_wait: [{text: Let me look.}]
  utter_faq/dogs: [{text: No}]
  utter_small: [{text: Two people.}]
""",
    "data/nlu/all.yml": """
nlu:
- {intent: greet, examples: "- hey"}
- intent: ask_tents
  examples: |
    - any [big]{"entity": "size"} tents
    - a [red](colour) tent
- {intent: affirm, examples: [{text: yes please}]}
- {intent: faq/dogs, examples: "- dogs allowed"}
- {intent: order, examples: "- where is my order"}
- {intent: size, examples: "- how big"}
- {synonym: big, examples: "- large"}
""",
    "data/rules.yml": """
rules:
- {rule: a, steps: [{intent: faq}, {action: utter_faq}]}
- {rule: b, steps: [{intent: order}, {action: utter_wait}, {action: action_look_up}]}
- {rule: c, steps: [{action: utter_offer}, {intent: affirm}, {action: utter_book}]}
- {rule: d, steps: [{intent: size, entities: [{size: small}]}, {action: utter_small}]}
stories:
- steps: [{intent: greet}, {action: utter_greet}, {intent: ask_tents}, {action: utter_tents}, {action: utter_offer}]
""",
    "tests/test_stories.yml": "stories: [{steps: [{intent: greet}, {action: utter_book}]}]",
    "README.md": "## How do I train it?\nRun it.",
}


def test_a_rasa_project(tmp_path):
    (source,) = read_sources([write(tmp_path, RASA)])
    offer = "We have tents.\n\nWant one?"
    assert answers(source) == {
        "hey": "Hello!",
        "any big tents": offer,
        "a red tent": offer,
        ("any big tents", offer, "yes please"): "Ring the desk.",
        "dogs allowed": "No",
    }
    assert source.entries[0].wordings == ("Hi!",)
    assert [entry.group for entry in source.entries[1:3]] == ["ask_tents"] * 2
    assert all(part in notes(source) for part in ("custom action or a form): 'order'", "'size'", "'utter_offer'"))
    with pytest.raises(ChatbotError, match="project's folder"):
        read_sources([tmp_path / "domain.yml"])


def intent(name, phrase, *messages, sets=(), parameters=(), **fields):
    response = {
        "messages": [
            each if isinstance(each, dict) else {"type": 0, "lang": "en", "speech": each} for each in messages
        ],
        "affectedContexts": [{"name": context, "lifespan": 2} for context in sets],
        "parameters": parameters,
    }
    return {
        f"intents/{name}.json": json.dumps({"name": name, "responses": [response], **fields}),
        f"intents/{name}_usersays_en.json": json.dumps([{"data": [{"text": part} for part in phrase.split("|")]}]),
    }


DIALOGFLOW = {
    "agent.json": '{"language": "en"}',
    "package.json": '{"version": "1.0.0"}',
    **intent(
        "Tents [new]",
        "any |big| tents",
        ["Yes, for ${5}.", "We do.", "Yes, $size ones."],
        "Want one?",
        {"type": "0", "lang": "zh-cn", "speech": ["有。"]},
        {"type": "0", "lang": "en", "platform": "slack", "speech": ["Yo"]},
        sets=["Tents-followup"],
        parameters=[{"name": "size"}],
    ),
    "intents/Tents [new]_usersays_zh-cn.json": '[{"data": [{"text": "有帐篷吗"}]}]',
    **intent("Tents - yes", "yes", "Ring the desk.", contexts=["tents-followup"]),
    **intent("Order", "where is my order", "Something went wrong.", webhookUsed=True),
    **intent("Book", "book one", "Booked!", parameters=[{"name": "day", "required": True}]),
    **intent("Balance", "my balance", "It is fine.", contexts=["signed-in"]),
}


@pytest.mark.parametrize("packed", [False, True])
def test_a_dialogflow_agent(tmp_path, packed):
    source = (
        read_file(tmp_path, "agent.zip", zipped(DIALOGFLOW))
        if packed
        else read_sources([write(tmp_path, DIALOGFLOW)])[0]
    )
    offer = "Yes, for $5.\n\nWant one?"
    assert answers(source) == {
        "any big tents": offer,
        "有帐篷吗": "有。",
        ("any big tents", offer, "yes"): "Ring the desk.",
    }
    assert {entry.wordings for entry in source.entries} == {(), ("We do.\n\nWant one?",)}
    assert all(part in notes(source) for part in ("webhook): 'Order'", "parameters): 'Book'", "'Balance'"))


def test_a_qna_maker_knowledge_base(tmp_path):
    prompts = [{"DisplayOrder": 0, "QnaId": 2, "DisplayText": "Yes"}, {"qnaId": 3, "displayText": "Other"}]
    pairs = [
        (1, ["Any tents?", "Tents"], '"Big" ones.\n\nWant one?', False, prompts),
        (2, ["Book a tent"], "Ring the desk.", True, []),
        (3, ["Any kayaks?"], "**Two.**", False, []),
    ]
    table = "Question\tAnswer\tSource\tMetadata\tSuggestedQuestions\tIsContextOnly\tPrompts\tQnaId\r\n"
    documents = []
    for number, questions, answer, only, offered in pairs:
        cells = [
            answer.replace("\n", "\\n"),
            "Editorial",
            "category:gear",
            "[]",
            str(only),
            json.dumps(offered),
            str(number),
        ]
        table += "".join("\t".join([question, *cells]) + "\r\n" for question in questions)
        context = {"isContextOnly": only, "prompts": offered}
        documents.append({"id": number, "questions": questions, "answer": answer, "context": context})
    after = ("Any tents?", pairs[0][2])
    for name, content in {"kb.json": json.dumps({"qnaDocuments": documents}), "kb.tsv": table}.items():
        source = read_file(tmp_path, name, content)
        assert answers(source) == {
            **dict.fromkeys(pairs[0][1], pairs[0][2]),
            **dict.fromkeys([(*after, "Yes"), (*after, "Book a tent")], "Ring the desk."),
            **dict.fromkeys(["Any kayaks?", (*after, "Other")], "**Two.**"),
        }
    assert {(entry.markdown, entry.category) for entry in source.entries} == {(True, "gear")}


def test_intents_json(tmp_path):
    intents = [
        {"tag": "tents", "patterns": ["Tents; any?"], "responses": ["Today?", "For today?"], "context_set": "day"},
        {"tag": "today", "patterns": ["yes"], "responses": ["Ring the desk."], "context_filter": "day"},
        {"tag": "name", "patterns": ["I am Kim"], "responses": ["Hi <HUMAN>!"], "context": [""]},
        {"tag": "noanswer", "patterns": [], "responses": ["Sorry?"]},
    ]
    source = read_file(tmp_path, "intents.json", json.dumps({"intents": intents}))
    assert answers(source) == {"Tents; any?": "Today?", ("Tents; any?", "Today?", "yes"): "Ring the desk."}
    assert source.entries[0].wordings == ("For today?",)
    assert "'noanswer'" in notes(source) and "variable): 'name'" in notes(source)
    with pytest.raises(ChatbotError, match=r"intents\.0\.patterns"):
        read_file(tmp_path, "intents.json", '{"intents": [{"patterns": {"a": 1}}]}')
