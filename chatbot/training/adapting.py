"""Adapt a model to a bot's logs, as far as held-out conversations show a gain."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import torch

from chatbot.groups import derive_groups
from chatbot.metrics import Lists, selection_metrics
from chatbot.models.model import Model
from chatbot.ranking.reranking import rerank
from chatbot.recall.cache import Cache, Encodings
from chatbot.recall.encodings import Encoding, encode_texts
from chatbot.recall.retriever import Retriever
from chatbot.records import Entry, Group, Kind, Progress, chunks, numbered
from chatbot.training.examples import TokenCache, dialogues_of, hold_out, texts_of
from chatbot.training.judging import fit_judge
from chatbot.training.labels import label_logs
from chatbot.training.policies import train_policies
from chatbot.training.statistics import count_rarity
from chatbot.training.subjects import find_shared_facts, train_subject

DEFAULT_MINUTES = 2
LEAST_ENTRIES = 500  # below this, too little can be held out to tell a gain from noise
_SUBJECT_SHARE, _POLICY_SHARE = 0.25, 0.5  # of the minutes, at most; the judge has the rest
_ENTRIES_PER_MINUTE, _HELD_PER_MINUTE = 12_000, 500
_LEAST_HELD = 60
_SUBJECT_STEPS = 120
_ENCODED_TOGETHER = 256


@dataclass(frozen=True)
class Outcome:
    model: Model
    summary: str
    encodings: Encodings = field(default_factory=dict)  # of the turns that were read, to spare indexing that work


def adapt(model: Model, entries: Sequence[Entry], minutes: float, progress: Progress) -> Outcome:
    torch.manual_seed(0)
    rest, held = hold_out(entries)
    rest = _sample(rest, int(_ENTRIES_PER_MINUTE * minutes) + LEAST_ENTRIES)
    held = held[: int(_HELD_PER_MINUTE * minutes) + 2 * _LEAST_HELD]
    groups = list(derive_groups(held, near_misses=3))
    if len(groups) < _LEAST_HELD or not rest:
        return Outcome(model, "The logs have too few conversations to adapt it.")

    progress("Learning the subjects", 0, 1)
    count_rarity(model, texts := texts_of([*rest, *held]))
    seconds = 60 * minutes * _SUBJECT_SHARE
    train_subject(model, TokenCache(model.words), [find_shared_facts(rest)], _SUBJECT_STEPS, seconds)
    model = Model.from_files(model.files())  # weights are stored in float16: go on with what will be served
    encodings = _encode(model, texts, progress)
    sentences = {text: each.sentence for (_, text), each in encodings.items()}

    progress("Learning what agents say next", 0, 1)
    seconds = 60 * minutes * _POLICY_SHARE
    # The judge must see a policy at work on conversations that it has not learnt. The bot gets one that knows them all.
    tried, served = train_policies((rest, [*rest, *held]), sentences, seconds)
    plain, adapted = replace(model, policy=None), replace(model, association=None, policy=tried)
    before, after = (_reciprocal_rank(each, sentences, groups) for each in (plain, adapted))
    gained = after > before or model.policy is not None  # a judge that was fitted with a policy needs one

    cache = Cache(adapted if gained else plain)
    cache.remember(encodings)
    labelled = label_logs(Retriever.of(cache.model, rest, cache), held, progress)
    progress("Fitting the judge", 0, 1)
    fit_judge(model.judge, labelled, lambda pool: rerank(cache, pool))
    if not gained:
        return Outcome(plain, "Adapted to the logs (the judge only: a policy showed no gain).", encodings)
    summary = f"Adapted to the logs (held-out MRR {before:.3f} → {after:.3f})."
    return Outcome(replace(adapted, policy=served), summary, encodings)


def _sample(entries: Sequence[Entry], most: int) -> list[Entry]:
    dialogues = dialogues_of(entries)
    random.Random(0).shuffle(dialogues)
    return [entry for dialogue in dialogues for entry in dialogue][:most]


def _encode(model: Model, texts: Sequence[str], progress: Progress) -> Encodings:
    encodings: dict[tuple[Kind, str], Encoding] = {}
    for chunk in chunks(sorted(texts, key=len), _ENCODED_TOGETHER):
        encodings.update(zip(product(["log"], chunk), encode_texts(model, "log", chunk), strict=True))
        progress("Encoding", len(encodings), len(texts))
    return encodings


@torch.inference_mode()
def _reciprocal_rank(model: Model, sentences: Mapping[str, np.ndarray], groups: Sequence[Group]) -> float:
    """Of each group's right reply, by the vectors with which recall would find it."""
    number = numbered(text for group in groups for text in (*group.context, *group.candidates))
    texts, vectors = list(number), torch.from_numpy(np.stack([sentences[text] for text in number])).float()
    contexts = model.context_vectors(texts, vectors, [[number[turn] for turn in group.context] for group in groups])
    products = (contexts @ model.reply_vectors(texts, vectors).T).numpy()
    scores = [products[row, number[text]] for row, group in enumerate(groups) for text in group.candidates]
    return float(selection_metrics(Lists.of(groups), np.array(scores))["MRR"].mean())
