"""Fit what weighs the networks against each other, on labelled groups."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from chatbot.models.config import Blend
from chatbot.models.judge import Head
from chatbot.models.model import Model
from chatbot.models.spans import Spans
from chatbot.ranking.pool import Pool
from chatbot.ranking.selection import HEAD, SelectionScores, Selector, untrained_head
from chatbot.records import Group
from chatbot.training.descent import descend

_LEAST_GAIN = 0.005  # in log likelihood a group
_BEYOND_CHANCE = 2.7  # over all the groups: a one-sided likelihood-ratio test at 1%
_STEPS, _RATE = 200, 0.1


def fit_blend(model: Model, groups: Sequence[Group], scores: SelectionScores) -> None:
    """Weigh InferSent and the association network for recall. The latter stays only if it helps."""
    right = [np.array(group.labels) for group in groups]

    def likeliest(association: np.ndarray) -> tuple[Blend, float]:
        parts = torch.tensor(np.column_stack([scores.infersent, association])).float()
        logarithms = nn.ParameterList([torch.tensor(astuple(Blend())).log()])
        loss = _fit(logarithms, lambda: parts @ logarithms[0].exp(), right)
        return Blend(*(round(each, 4) for each in logarithms[0].exp().tolist())), loss

    (blend, loss), (plain, plain_loss) = likeliest(scores.association), likeliest(0 * scores.association)
    if not _helps(plain_loss - loss, groups):
        blend, model.association = plain, None
    model.config = replace(model.config, blend=blend)


def fit_order(model: Model, groups: Sequence[Group]) -> None:
    """Give the judge its head for given candidates. The cross-encoder and style each stay only if they help."""
    groups = [group for group in groups if any(group.labels) and not all(group.labels)]
    if not groups:
        return
    pools = Selector(model).pools(groups)
    head, loss = likeliest_head(groups, pools)
    for evidence, network in (("cross-encoder", "cross_encoder"), ("style", "style")):
        if getattr(model, network):
            without = [pool.adding({evidence: 0}) for pool in pools]
            plain, plain_loss = likeliest_head(groups, without)
            if not _helps(plain_loss - loss, groups):
                head, loss, pools = plain, plain_loss, without
                setattr(model, network, None)
    model.judge[HEAD] = head


def _helps(gain: float, groups: Sequence[Group]) -> bool:
    return gain >= max(_LEAST_GAIN, _BEYOND_CHANCE / len(groups))


def likeliest_head(groups: Sequence[Group], pools: Sequence[Pool]) -> tuple[Head, float]:
    """The head under which the right replies are likeliest, and its loss for each group."""
    head, right = untrained_head(), []
    for group, pool in zip(groups, pools, strict=True):
        accepted = {text for text, label in zip(group.candidates, group.labels, strict=True) if label}
        right.append(np.array([entry.reply in accepted for entry in pool.entries]))
    features = torch.from_numpy(np.concatenate([head.features(pool.evidence) for pool in pools]))
    first = torch.from_numpy(np.concatenate([pool.evidence["first score"] for pool in pools]))
    return head, _fit(head, lambda: first + head(features), right)


def _fit(weights: nn.Module, logits: Callable[[], Tensor], right: Sequence[np.ndarray]) -> float:
    """A softmax over each group should fall on its right replies. Few groups leave the weights near their start."""
    spans, chosen = Spans([len(each) for each in right]), torch.from_numpy(np.concatenate(right))
    start = parameters_to_vector(weights.parameters()).detach()

    def loss() -> Tensor:
        return -(spans.softmax(logits()[:, None])[chosen] + 1e-9).log().sum()

    def pull() -> Tensor:
        return (parameters_to_vector(weights.parameters()) - start).square().sum()

    descend(weights, torch.optim.Adam(weights.parameters(), _RATE), lambda: loss() + pull(), _STEPS)
    return loss().item() / len(right)
