"""A Rasa 2 or 3 project: examples from its NLU data, responses from its domain, paired by its rules and stories."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from chatbot.errors import ChatbotError
from chatbot.sources.bots.intents import Intent, add_intents, cannot_carry, in_sequence
from chatbot.sources.bots.schema import Shape, checked
from chatbot.sources.dialogues import Collector
from chatbot.sources.yamls import load_yaml

_ENTITY = re.compile(r"\[([^\[\]]+)\](\([^()]+\)|\{[^{}]+\}|\[\{[^\[\]]+\}\])")
_SLOT = re.compile(r"(?<!\{)\{[^\s{}]+\}")
_GREETING = re.compile(r"greet|hello|welcome|^(hi|start|get_started)$")
_SILENT = ("action_listen", "action_restart", "action_back", "action_deactivate_loop", "action_session_start")
_ANYWHERE = ""


class _Example(Shape):
    text: str = ""


class _Nlu(Shape):
    intent: str = ""
    examples: str | list[_Example | str] = ""


class _Response(Shape):
    text: str = ""
    channel: str = ""
    image: str = ""
    condition: Any = None
    buttons: Any = None
    custom: Any = None


class _Step(Shape):
    intent: str = ""
    either: list["_Step"] = Field(default=[], validation_alias="or")
    user: str = ""
    entities: Any = None
    action: str = ""
    checkpoint: str = ""
    slot_was_set: Any = None


class _Story(Shape):
    condition: Any = None
    steps: list[_Step] = []


class _Project(Shape):
    nlu: list[_Nlu] = []
    responses: dict[str, list[_Response]] = {}
    rules: list[_Story] = []
    stories: list[_Story] = []
    flows: dict[str, Any] = {}


@dataclass
class _Turn:
    """An intent, and the actions that a rule or a story takes on it."""

    intent: str
    after: frozenset[str]  # the actions or checkpoints just before it
    conditional: bool  # on an entity, a slot or a form
    actions: list[str] = field(default_factory=list)
    checkpoints: set[str] = field(default_factory=set)


def read_rasa(collector: Collector) -> str:
    folder = collector.path
    places = (folder.glob("*.y*ml"), (folder / "data").rglob("*.y*ml"), (folder / "domain").rglob("*.y*ml"))
    files = sorted(path for paths in places for path in paths if not path.name.startswith((".", "test_")))
    ignored = ("config", "credentials", "endpoints", "docker-compose")
    loaded = (
        (path, load_yaml(path, collector.options.encoding)) for path in files if not path.name.startswith(ignored)
    )
    return add_rasa(collector, loaded)


def add_rasa(collector: Collector, documents: Iterable[tuple[Path, Any]]) -> str:
    project = _Project()
    for path, document in documents:
        if isinstance(document, dict):
            part = checked(_Project, document, path, "Rasa's training data")
            project.nlu += part.nlu
            project.rules += part.rules
            project.stories += part.stories
            project.responses |= part.responses
            for flow in part.flows:
                cannot_carry(collector, "flows", flow)
    examples: dict[str, list[str]] = {}
    for item in project.nlu:
        if item.intent:
            examples.setdefault(item.intent, []).extend(_examples(item))
    if not examples or not project.responses:
        missing = "responses" if examples else "NLU examples in YAML"
        raise ChatbotError(
            f"{collector.path} has only part of a Rasa project: no {missing}. "
            "Name the project's folder, or a zip of it, with domain.yml and data/ in it."
        )
    ruled, told = _by_intent(project.rules, False), _by_intent(project.stories, True)
    intents: list[Intent] = []
    for row, (name, questions) in enumerate(examples.items(), 1):
        base, _, key = name.partition("/")
        turns = _chosen(collector, name, ruled.get(base, []), told.get(base, []))
        for turn in turns:
            actions = [f"utter_{name}" if action == f"utter_{base}" else action for action in turn.actions]
            if wordings := _wordings(collector, project, name, actions):
                sets = frozenset({turn.actions[-1], *turn.checkpoints})
                markdown = any(re.search(r"\]\(|\*\*|`", text) for text in wordings)
                intents.append(
                    Intent(name, questions, wordings, row, sets, turn.after - {_ANYWHERE}, markdown, base * bool(key))
                )
    add_intents(collector, intents)
    return "Rasa project"


def _examples(item: _Nlu) -> list[str]:
    if isinstance(item.examples, str):
        texts = re.findall(r"(?m)^[ \t]*-(.*)", item.examples)
    else:
        texts = [each if isinstance(each, str) else each.text for each in item.examples]
    return [_ENTITY.sub(r"\1", text) for text in texts]


def _by_intent(stories: list[_Story], is_story: bool) -> dict[str, list[_Turn]]:
    turns: dict[str, list[_Turn]] = {}
    for story in stories:
        for turn in _turns(story, is_story):
            turns.setdefault(turn.intent, []).append(turn)
    return turns


def _turns(story: _Story, is_story: bool) -> Iterator[_Turn]:
    current: list[_Turn] = []
    before = _ANYWHERE
    for step in story.steps:
        if said := [each for each in step.either or [step] if each.intent or each.user]:
            # Stories usually open with a greeting, which is no condition for what is asked next.
            greeted = is_story and bool(current) and all(_GREETING.search(turn.intent) for turn in current)
            yield from current
            current = []
            for each in said:
                free = greeted and not re.search("affirm|deny|yes|^no$|mood|inform", each.intent)
                after = frozenset({_ANYWHERE if free else before})
                current.append(_Turn(each.intent, after, bool(story.condition or each.entities)))
            before = "an unanswered message"
        elif step.action and step.action not in _SILENT:
            before = step.action
            for turn in current:
                turn.actions.append(step.action)
        elif step.checkpoint:
            before = f"checkpoint {step.checkpoint}"
            for turn in current:
                turn.checkpoints.add(before)
        elif step.slot_was_set:
            for turn in current:
                turn.conditional |= not turn.actions
    yield from current


def _chosen(collector: Collector, name: str, ruled: list[_Turn], told: list[_Turn]) -> list[_Turn]:
    """One turn for each reply to an intent. As in Rasa, a rule outranks a story."""
    namesake = [f"utter_{name.partition('/')[0]}"]
    if not ruled and not told:
        return [_Turn(name, frozenset({_ANYWHERE}), False, namesake)]
    replies: dict[str, dict[tuple[str, ...], _Turn]] = {}
    for turns in (told, ruled):
        found: dict[str, dict[tuple[str, ...], _Turn]] = {}
        # A reply that depends on an entity is right for every example only if no other reply competes with it.
        for turn in [turn for turn in turns if not turn.conditional] or [
            turn for turn in turns if turn.actions[:1] == namesake
        ]:
            for after in turn.after if turn.actions else ():
                found.setdefault(after, {}).setdefault(tuple(turn.actions), turn).checkpoints |= turn.checkpoints
        replies |= found
    if any(turn.conditional for turn in ruled + told):
        cannot_carry(collector, "replies that depend on an entity, a slot or a form", name)
    elif not replies:
        cannot_carry(collector, "no text response", name)
    chosen: dict[tuple[str, ...], _Turn] = {}
    for after, rivals in replies.items():
        actions = min(rivals, key=len)  # stories often go on differently after the same answer
        if any(other[: len(actions)] != actions for other in rivals):
            cannot_carry(collector, "stories that disagree on the reply", name)
            continue
        turn = chosen.setdefault(actions, _Turn(name, frozenset(), False, list(actions)))
        turn.after |= {after}
        turn.checkpoints |= rivals[actions].checkpoints
    for turn in chosen.values():
        if _ANYWHERE in turn.after or (
            len(chosen) == 1 and turn.actions[:1] == namesake and "affirm" not in name and "deny" not in name
        ):
            turn.after = frozenset({_ANYWHERE})
    return list(chosen.values())


def _wordings(collector: Collector, project: _Project, name: str, actions: list[str]) -> list[str]:
    messages = []
    for action in actions:
        if action not in project.responses:
            cannot_carry(
                collector, "no text response" if action.startswith("utter_") else "runs a custom action or a form", name
            )
            return []
        variations = project.responses[action]
        general = [each for each in variations if not each.condition and not _SLOT.search(each.text)]
        general = [each for each in general if not each.channel] or general
        if len(general) < len(variations):
            cannot_carry(collector, "responses for one channel or with a slot", action)
        if any(each.buttons or each.custom for each in general):
            cannot_carry(collector, "buttons and custom payloads", action)
        texts = [f"{each.text.strip()}\n{each.image}".strip() for each in general]
        if not general:
            return []
        if any(texts):
            messages.append(list(filter(None, texts)))
    return in_sequence(messages)
