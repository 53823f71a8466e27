"""The one trainer of InferSent and IMN: bounded by minutes, validated, resumable, on a CPU or a GPU."""

import logging
import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from chatbot.metrics import Lists, selection_metrics
from chatbot.models import runtime
from chatbot.models.model import Model
from chatbot.ranking.selection import Selector
from chatbot.records import Entry, Group, Progress, digest, no_progress
from chatbot.training.associations import LEAST_ENTRIES, train_association
from chatbot.training.checkpoint import Run, TrainingState
from chatbot.training.examples import TokenCache, dialogue_batches, paraphrase_batches, texts_of
from chatbot.training.losses import dialogue_loss, paraphrase_loss
from chatbot.training.plan import Plan
from chatbot.training.selection import fit_blend
from chatbot.training.statistics import count_rarity
from chatbot.training.subjects import find_shared_facts, train_subject

log = logging.getLogger(__name__)

_SUBJECT_ENTRIES, _SUBJECT_SHARE = 30_000, 0.1  # the most entries, and the most of the minutes
_VALIDATION_SHARE = 0.06  # of the time, at most
_RELEASE_EVERY = 8  # steps
_PARAPHRASE_EVERY = 8  # steps, when there are dialogues too


@dataclass(frozen=True)
class Material:
    dialogues: Sequence[Entry]
    valid: Sequence[Group]
    faqs: Sequence[list[list[str]]] = field(default_factory=list)  # for each FAQ, each answer's phrasings


def train(
    model: Model, material: Material, plan: Plan, checkpoint: Path | None = None, progress: Progress = no_progress
) -> TrainingState:
    """Train in place. Each network ends with its best weights on the validation groups, which may be its first."""
    device = runtime.training_device()
    model.to(device)
    torch.backends.cuda.matmul.allow_tf32 = True
    trainer = _Trainer(model, material, plan.on(device), checkpoint)
    try:
        with trainer.workers:
            return trainer.train(progress)
    finally:
        trainer.run.networks.eval()
        model.to("cpu")
        runtime.release_memory()


class _Trainer:
    def __init__(self, model: Model, material: Material, plan: Plan, checkpoint: Path | None) -> None:
        self.began = self.next_validation = time.monotonic()
        self.model, self.material, self.plan, self.checkpoint = model, material, plan, checkpoint
        # Batches side by side use the cores better than several threads inside each small product.
        self.workers = ThreadPoolExecutor(min(plan.batches, torch.get_num_threads()), "train")
        self.threads = max(1, torch.get_num_threads() // plan.batches)
        texts = texts_of(material.dialogues) + [text for faq in material.faqs for each in faq for text in each]
        self.cache = TokenCache(model.words, len(texts))
        self.selector = Selector(model, self.cache.read)
        self.valid = [group for group in material.valid if any(group.labels) and not all(group.labels)]

        networks = nn.ModuleDict({"infersent": model.infersent, "imn": model.imn})
        groups = [
            {"params": [each for each in networks.parameters() if each.dim() > 1], "weight_decay": plan.weight_decay},
            {"params": [each for each in networks.parameters() if each.dim() < 2], "weight_decay": 0.0},
        ]
        start = float(model.imn.predict[1].state_dict()["weight"].sum())
        job = digest(repr((model.config, plan, round(start, 2), len(self.valid))), *texts)
        self.run = Run(networks, torch.optim.AdamW(groups, plan.rate, fused=True), TrainingState(job))
        if checkpoint and self.run.resume(checkpoint):
            log.info("Resuming training after %.0f s.", self.run.state.seconds)
            self.began -= self.run.state.seconds
        else:
            self._validate()
            self.run.state.first = dict(self.run.state.best)
        count_rarity(model, texts)

    def train(self, progress: Progress) -> TrainingState:
        plan, material, state = self.plan, self.material, self.run.state
        torch.manual_seed(state.step)
        if material.dialogues and plan.subject_steps:
            corpus = find_shared_facts(material.dialogues[:_SUBJECT_ENTRIES])
            train_subject(self.model, self.cache, [corpus], plan.subject_steps, 60 * plan.minutes * _SUBJECT_SHARE)
        if plan.association_share and self.valid and len(material.dialogues) >= LEAST_ENTRIES:
            seconds = 60 * plan.minutes * plan.association_share
            self.model.association = train_association(material.dialogues, seconds)
        rng = random.Random(state.step)
        dialogues = dialogue_batches(material.dialogues, plan.batch, rng)
        paraphrases = paraphrase_batches(material.faqs, plan.imn_contexts, rng)
        examples = len(material.dialogues) or sum(len(each) for faq in material.faqs for each in faq)

        validated = int(state.seconds / (60 * plan.minutes) * plan.validations)
        while True:
            state.seconds = time.monotonic() - self.began
            done = max(state.seconds / (60 * plan.minutes), state.seen / (plan.passes * examples))
            progress("Training", min(done, 1) * 100, 100)
            if done >= 1:
                break
            if int(done * plan.validations) > validated and time.monotonic() > self.next_validation:
                validated = int(done * plan.validations)
                self._validate()
            if self.checkpoint:
                self.run.save_if_due(self.checkpoint, plan.minutes)
            if state.step % _RELEASE_EVERY == 0:
                runtime.release_memory()
            batches = [next(dialogues) if material.dialogues else [] for _ in range(plan.batches)]
            paraphrasing = material.faqs and (not material.dialogues or state.step % _PARAPHRASE_EVERY == 0)
            pairs = [next(paraphrases) if paraphrasing else [] for _ in batches]
            self._step(batches, pairs, plan.rate_at(state.step, done))

        self._validate()
        if self.valid:
            self.run.networks.load_state_dict(self.run.best_weights)
        if self.valid and self.model.association:
            fit_blend(self.model, self.valid, self.selector.score(self.valid))
        return state

    def _gradients(self, entries: list[Entry], pairs: list[list[str]]) -> Sequence[Tensor]:
        model, weights = self.model, list(self.run.networks.parameters())
        with runtime.threads(self.threads):
            with runtime.low_precision(model.device):
                losses = [dialogue_loss(model, self.cache, entries, self.plan)] if entries else []
                losses += [paraphrase_loss(model, self.cache, pairs)] if pairs else []
            return torch.autograd.grad(torch.stack(losses).sum(), weights, allow_unused=True)

    def _step(self, batches: list[list[Entry]], pairs: list[list[list[str]]], rate: float) -> None:
        run = self.run
        run.networks.train()
        found = list(self.workers.map(self._gradients, batches, pairs))
        for weight, *gradients in zip(run.networks.parameters(), *found, strict=True):
            used = [each for each in gradients if each is not None]
            weight.grad = torch.stack(used).mean(0) if used else None
        if not self.plan.binary:
            for network in run.networks.values():
                nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        for group in run.optimiser.param_groups:
            group["lr"] = rate
        run.optimiser.step()
        run.state.step += 1
        run.state.seen += sum(map(len, batches)) or sum(map(len, pairs))

    def _validate(self) -> None:
        """Score each network by mean reciprocal rank, and keep its weights if they are its best."""
        run = self.run
        run.networks.eval()
        if not self.valid:
            return
        start = time.monotonic()
        with runtime.low_precision(self.model.device):
            found = self.selector.neural(self.valid)
        self.next_validation = start + (time.monotonic() - start) / _VALIDATION_SHARE
        reciprocal = [float(selection_metrics(Lists.of(self.valid), each)["MRR"].mean()) for each in found]
        scores = dict(zip(run.networks, reciprocal, strict=True))
        for name, score in scores.items():
            if score > run.state.best.get(name, -1):
                run.state.best[name] = score
                weights = run.networks[name].state_dict(prefix=f"{name}.")
                run.best_weights |= {key: weight.clone() for key, weight in weights.items()}
        log.info("Step %d: validation MRR %.3f for InferSent, %.3f for IMN.", run.state.step, *scores.values())
