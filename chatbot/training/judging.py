"""Fit the judge's heads for one kind of entry, each on what the one before it passes on."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from chatbot.models import runtime
from chatbot.models.judge import Head, Judge
from chatbot.ranking.judging import TRUSTED_PLACES, head_name, order
from chatbot.ranking.pool import Pool
from chatbot.ranking.shortlisting import shortlist
from chatbot.records import Kind
from chatbot.training.descent import descend
from chatbot.training.labels import LabelledPool

# Chosen on the development tasks.
HIDDEN = {"faq trust": 6, "log shortlist": 32, "log order": 32, "log trust": 32}  # other heads are linear
_LEAST_STEPS, _PASSES, _BATCH = 600, 8, 96
RATE = {"faq": 0.03, "log": 0.01}
PULL = {"faq": 140, "log": 15}  # towards the starting weights
_NOT_WEIGHED = (
    "verbatim",
    "recall rank",
    "prior",
    "score",
    "lookup next",
    "namesake",
    "likeness of the rest",
    "reliance on IMN",
)
# Given the rest, an FAQ's trust learns how written desks differ from each other, which says nothing of real ones.
_TRUSTED = re.compile(
    "recall|likeness beyond|votes|lead|phrasings|same spelling|passage beyond|IMN|topic|follow-up|part of"
    "|number|negates|party|given before|turned down|no request|to nothing"
)
# Written FAQs are full of traps, from which a free fit learns that shared words speak against an entry.
_FOR = re.compile(
    "recall|likeness beyond|votes|same |words in|passage|whole answer|like topic|tied|IMN|first score|lead"
)
_AGAINST = re.compile("words of|not asked|other.* number|turned down|no request|to nothing|negates|party")

Loss = Callable[[Tensor, Tensor], Tensor]  # of a head's outputs and the numbers of their pools


@runtime.threads(1)
def fit_judge(
    judge: Judge, labelled: Sequence[LabelledPool], rerank: Callable[[Pool], Pool], ignored: Collection[str] = ()
) -> None:
    """Heads that the judge has are adapted, and change only as far as every fifth run of pools shows a gain.

    They weigh all the evidence but the `ignored`.
    """
    pools, checked = [each.pool for each in labelled], torch.arange(len(labelled)) // 10 % 5 == 0

    def fit(name: str, loss: Loss, places: int | None = None) -> Head:
        known = judge.head(name).names if name in judge else []
        names = [each for each in pools[0].evidence if each not in (*known, *_NOT_WEIGHED, *ignored)]
        names = [*filter(_TRUSTED.search, names)] if name.startswith("faq trust") else names
        head = judge[name] = judge.head(name).extended(names) if known else Head(names, HIDDEN.get(name, 0))
        features = [head.features(pool.evidence)[:places] for pool in pools]
        rows, new = torch.from_numpy(np.concatenate(features)), torch.tensor([each in names for each in head.names] * 2)
        head.centre[new], head.spread[new] = rows.mean(0)[new], rows.std(0)[new] + 0.05
        _fit_head(head, _pad(features), loss, checked, pools[0].kind)
        return head

    def labels(name: str) -> list[np.ndarray]:
        known = [getattr(each, name) for each in labelled]
        return [np.array([own[entry.reply] for entry in pool.entries]) for own, pool in zip(known, pools, strict=True)]

    fit(f"{pools[0].kind} shortlist", _ordering(labels("gain"), [np.full(len(pool.entries), 0.0) for pool in pools]))
    pools = [rerank(shortlist(judge, each.pool, each.history)) for each in labelled]
    before = [pool.evidence["first score"] - pool.evidence.get("prior", 0) for pool in pools]
    head = fit(head_name(pools[0], "order"), _ordering(labels("gain"), before))
    pools = [order(head, pool) for pool in pools]
    rights = [each[: len(TRUSTED_PLACES)] for each in labels("right")]
    fit(head_name(pools[0], "trust"), _trusting(rights), len(TRUSTED_PLACES))


def _pad(arrays: Sequence[np.ndarray], value: float = 0.0) -> Tensor:
    return pad_sequence([torch.from_numpy(array).float() for array in arrays], batch_first=True, padding_value=value)


def _ordering(gains: list[np.ndarray], offsets: list[np.ndarray]) -> Loss:
    """A score is the logit of the entry's expected gain, and a softmax over the pool should fall on good entries."""
    gain, offset = _pad(gains), _pad(offsets, -1e4)
    best, usual = gain.amax(1), gain.sum(1).mean()

    def loss(scores: Tensor, chosen: Tensor) -> Tensor:
        scores = scores + offset[chosen]
        each = binary_cross_entropy_with_logits(scores, gain[chosen], reduction="none").sum(1) / (usual + 1)
        first = (scores.softmax(1) * gain[chosen]).sum(1)
        return (each - best[chosen] * (first + 0.01).log()).mean()

    return loss


def _trusting(rights: list[np.ndarray]) -> Loss:
    right, weight = _pad(rights), _pad([np.array(TRUSTED_PLACES[: len(each)]) for each in rights])
    return lambda logits, chosen: 3 * binary_cross_entropy_with_logits(logits, right[chosen], weight[chosen])


def _fit_head(head: Head, features: Tensor, loss: Loss, checked: Tensor, kind: Kind) -> None:
    fitted, held = (~checked).nonzero()[:, 0], checked.nonzero()[:, 0]
    # An FAQ's pull is firm. On the intercept too, it would make a candidate's lead stand in for that.
    pulled = [weight for weight in head.parameters() if kind == "log" or weight is not head.direct.bias]
    start, generator = [weight.detach().clone() for weight in pulled], torch.Generator().manual_seed(0)

    def batch_loss() -> Tensor:
        chosen = fitted[torch.randint(len(fitted), (_BATCH,), generator=generator)]
        pull = sum((weight - first).square().sum() for weight, first in zip(pulled, start, strict=True))
        return loss(head(features[chosen]), chosen) + PULL[kind] / len(fitted) * pull

    optimiser = torch.optim.Adam(head.parameters(), RATE[kind], fused=True)
    if kind == "faq":  # the linear weights keep the sign that their evidence's meaning gives them
        signs = torch.tensor([bool(_FOR.search(name)) - bool(_AGAINST.search(name)) for name in head.names] * 2)

        def keep_signs(*_: object) -> None:
            head.direct.weight.data.masked_fill_(head.direct.weight * signs < 0, 0)

        optimiser.register_step_post_hook(keep_signs)
    steps = max(_LEAST_STEPS, _PASSES * len(fitted) // _BATCH)
    descend(head, optimiser, batch_loss, steps, validate=lambda: float(loss(head(features[held]), held)))
