"""Fit the judge's heads for one kind of entry, each on what the one before it passes on."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from chatbot.models import runtime
from chatbot.models.judge import Head, Judge
from chatbot.ranking import reranking
from chatbot.recall.cache import Cache
from chatbot.records import Progress, no_progress
from chatbot.reporting import Estimate
from chatbot.training.lessons import Lesson

_HIDDEN = {"faq": 2, "log": 32}
_STEPS, _BATCH, _CHECK_EVERY = 600, 96, 50
_PULL = 15  # towards the starting weights
_FAQ_ORDER_PULL = 1_000  # the recipe's FAQs resemble those that IMN learnt from, and so overrate it
_TRUSTED_PLACES = (1.0, 0.15, 0.15)  # the weight of the first three replies when trust is fitted

Loss = Callable[[Tensor, Tensor], Tensor]  # of a head's outputs and the numbers of their lessons


@runtime.threads(1)
def fit_judge(
    judge: Judge,
    cache: Cache,
    lessons: Sequence[Lesson],
    progress: Progress = no_progress,
    rerank: reranking.Reranker = reranking.imn_scores,
) -> Estimate:
    """Heads that the judge has are adapted, and change only as far as every fifth run of lessons shows a gain."""
    kind = lessons[0].pool.kind
    checked = torch.arange(len(lessons)) // 10 % 5 == 0

    def fit(name: str, evidence: list[np.ndarray], loss: Loss, rate: float = 0.5) -> list[np.ndarray]:
        if f"{kind} {name}" not in judge:
            judge[f"{kind} {name}"] = _new_head(np.concatenate(evidence), _HIDDEN[kind], rate)
        head, padded = judge.head(f"{kind} {name}"), _pad(evidence)
        _descend(head, padded, loss, checked, _FAQ_ORDER_PULL if (kind, name) == ("faq", "order") else _PULL)
        return [scores[: len(each)] for scores, each in zip(head.score(padded.numpy()), evidence, strict=True)]

    gains = [lesson.gain for lesson in lessons]
    evidence = [reranking.relative(lesson.pool.evidence) for lesson in lessons]
    fit("shortlist", evidence, _ordering(gains, [np.zeros_like(gain) for gain in gains]), np.concatenate(gains).mean())

    shorts, evidence = [], []
    for lesson in lessons:
        shorts.append(short := reranking.shortlist(judge, lesson.pool))
        evidence.append(reranking.order_evidence(short, rerank(cache, short)))
        progress("Fitting the judge", len(shorts), len(lessons))
    before = [short.scores[short.rows] for short in shorts]
    added = fit("order", evidence, _ordering([gain[s.rows] for gain, s in zip(gains, shorts, strict=True)], before))

    leaders, rights = [], []
    for lesson, short, own, scores in zip(
        lessons, shorts, evidence, map(reranking.final_scores, shorts, added), strict=True
    ):
        first = np.argsort(-scores, kind="stable")[: len(_TRUSTED_PLACES)]
        leaders.append(reranking.trust_evidence(short, own, scores)[first])
        rights.append(lesson.right[short.rows][first])
    fit("trust", leaders, _trusting(rights))
    return Estimate(float(_pad(rights)[checked, 0].mean()), int(checked.sum()))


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
    right, weight = _pad(rights), _pad([np.array(_TRUSTED_PLACES[: len(each)]) for each in rights])
    return lambda logits, chosen: 3 * binary_cross_entropy_with_logits(logits, right[chosen], weight[chosen])


def _new_head(evidence: np.ndarray, hidden: int, rate: float) -> Head:
    """A head that starts by predicting the base rate."""
    head = Head(evidence.shape[1], hidden)
    head.direct.bias.data.copy_(torch.tensor(rate).logit(1e-3))
    head.centre.copy_(torch.from_numpy(evidence.mean(0)))
    head.spread.copy_(torch.from_numpy(evidence.std(0) + 0.01))
    return head


def _descend(head: Head, evidence: Tensor, loss: Loss, checked: Tensor, firmness: float) -> None:
    """Keep the weights that do best on the checked lessons, the starting ones included."""
    fitted, held = (~checked).nonzero()[:, 0], checked.nonzero()[:, 0]
    start = [weight.detach().clone() for weight in head.parameters()]
    optimiser = torch.optim.Adam(head.parameters(), fused=True)
    generator = torch.Generator().manual_seed(0)
    best, best_weights = np.inf, head.state_dict()
    for step in range(_STEPS + 1):
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                if (now := float(loss(head(evidence[held]), held))) < best:
                    best, best_weights = now, copy.deepcopy(head.state_dict())
        chosen = fitted[torch.randint(len(fitted), (_BATCH,), generator=generator)]
        pull = sum((weight - first).square().sum() for weight, first in zip(head.parameters(), start, strict=True))
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / _STEPS)
        optimiser.zero_grad()
        (loss(head(evidence[chosen]), chosen) + firmness / len(fitted) * pull).backward()
        optimiser.step()
    head.load_state_dict(best_weights)
