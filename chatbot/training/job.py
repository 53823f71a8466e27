"""`chatbot train`: from data files to a model folder."""

import random
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from chatbot.errors import ChatbotError
from chatbot.files import write_atomically
from chatbot.groups import derive_groups
from chatbot.models.classic import ClassicWords
from chatbot.models.config import CLASSIC, PAPER_IMN, SHIPPED, EncoderName, InferSentConfig, ModelConfig
from chatbot.models.conversion import identify
from chatbot.models.cross_encoder import CrossEncoder
from chatbot.models.judge import Judge
from chatbot.models.model import Model, contextual_words, shipped_name
from chatbot.models.original import load_original
from chatbot.ranking.selection import Selector
from chatbot.records import Entry, Group, Progress, digest
from chatbot.sources.benchmarks import is_benchmark, read_groups
from chatbot.sources.inference import is_inference, read_inference
from chatbot.sources.reading import read_sources
from chatbot.text.folding import needs_multilingual
from chatbot.training.associations import LEAST_ENTRIES, train_style
from chatbot.training.cross_encoding import train_cross_encoder
from chatbot.training.examples import TokenCache, hold_out, phrasings, texts_of
from chatbot.training.nli import Classifier, train_inference
from chatbot.training.plan import Plan
from chatbot.training.selection import fit_order
from chatbot.training.starting import start_matching
from chatbot.training.trainer import Material, train

_VALIDATION_GROUPS = 1_000
_STYLE_SHARE, _STYLE_MINUTES = 0.2, 1.5  # the most that the style network gets
_CROSS_ENCODER_SHARE = 0.7  # of the minutes: by the rest, the other networks have nearly stopped gaining


@dataclass(frozen=True)
class Job:
    data: Sequence[Path]
    out: Path
    valid: Path | None = None
    minutes: float = 15
    paper: bool = False
    encoder: EncoderName = "bilstm-max"
    units: int | None = None
    words: str | None = None  # a contextual word model
    vectors: Path | None = None  # pretrained vectors for classic words
    start: Path | None = None  # a model folder, or the InferSent authors' .pkl
    cross_encoder: str | None = None  # a BERT with a next-sentence head

    @property
    def unfinished(self) -> Path:
        """Where a run keeps what it needs to resume."""
        return self.out / "unfinished"


def run_job(job: Job, progress: Progress) -> str:
    """Train, save, and say how it went."""
    if not 0 < job.minutes < float("inf"):
        raise ChatbotError(f"The minutes must be above 0, not {job.minutes}.")
    if job.words and (job.paper or job.vectors):
        raise ChatbotError(
            "--words names a contextual model, and --preset paper and --vectors use classic words. Choose one."
        )
    job.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model, summary = (_inference if all(map(is_inference, job.data)) else _replies)(job, progress)
    model.save(job.out)
    shutil.rmtree(job.unfinished, ignore_errors=True)
    return summary


def _replies(job: Job, progress: Progress) -> tuple[Model, str]:
    sources = read_sources(job.data)
    entries = [entry for source in sources for entry in source.entries]
    dialogues = [entry for entry in entries if entry.kind == "log"]
    faqs = [faq for source in sources if len(faq := phrasings([e for e in source.entries if e.kind == "faq"])) > 1]
    if len({entry.dialogue for entry in dialogues}) < 2 and not faqs:
        raise ChatbotError("Training needs several conversations, or an FAQ with several phrasings of its questions.")
    dialogues, held = hold_out(dialogues)
    valid = _read_validation(job.valid) if job.valid else list(derive_groups(held))[:_VALIDATION_GROUPS]
    model = _starting_model(job, texts_of(entries))
    cross_encoder = _starting_cross_encoder(job, model, bool(dialogues and valid))
    model.cross_encoder = None  # it is slow, and nothing needs its score until the judge is fitted
    cross_minutes = _CROSS_ENCODER_SHARE * job.minutes if job.cross_encoder else 0
    styled = valid and not job.paper and len(dialogues) >= LEAST_ENTRIES
    style_minutes = min(_STYLE_SHARE * job.minutes, _STYLE_MINUTES) if styled else 0
    plan = (Plan.paper if job.paper else Plan)(job.minutes - style_minutes - cross_minutes)
    state = train(model, Material(dialogues, valid, faqs), plan, job.unfinished / "checkpoint.safetensors", progress)
    began = time.monotonic()
    if styled:
        progress("Learning the speakers' styles", 0, 1)
        model.style = train_style(dialogues, 60 * style_minutes)
    seconds, tuned = state.seconds + time.monotonic() - began, None
    if cross_encoder and cross_minutes:
        checkpoint = job.unfinished / "cross_encoder.safetensors"
        tuned = train_cross_encoder(cross_encoder, Selector(model), dialogues, cross_minutes, checkpoint, progress)
        seconds += tuned.seconds
    progress("Fitting the judge", 0, 1)
    model.cross_encoder = cross_encoder
    fit_order(model, valid)
    scores = [f"{name} {state.first[name]:.3f} → {best:.3f}" for name, best in state.best.items()]
    checked = f" Validation MRR on {len(valid):,} groups: {', '.join(scores)}." if scores else ""
    if tuned:
        kept = "" if model.cross_encoder else ", did not help on the validation groups, and was left out"
        checked += f" The cross-encoder saw {tuned.seen:,} examples{kept}."
    return model, f"Trained on {state.seen:,} examples in {seconds / 60:.1f} minutes.{checked}"


def _starting_cross_encoder(job: Job, model: Model, trainable: bool) -> CrossEncoder | None:
    """The starting model's own, unless the job names another. A wrong name shows before any training."""
    if not job.cross_encoder:
        return model.cross_encoder
    if not trainable:
        raise ChatbotError("--cross-encoder needs conversations to learn from and to validate on. Add some.")
    base, own = identify(job.cross_encoder), model.cross_encoder
    return own if own and own.base == base else CrossEncoder.untrained(base)


def _read_validation(path: Path) -> list[Group]:
    if is_benchmark(path):
        return [group for group, _ in zip(read_groups(path), range(_VALIDATION_GROUPS), strict=False)]
    entries: list[Entry] = read_sources([path])[0].entries
    return list(derive_groups(entries[:_VALIDATION_GROUPS]))


def _inference(job: Job, progress: Progress) -> tuple[Model, str]:
    if job.cross_encoder:
        raise ChatbotError("--cross-encoder learns from conversations, and these are NLI pairs. Leave it out.")
    pairs = [pair for path in job.data for pair in read_inference(path)]
    random.Random(0).shuffle(pairs)
    held = len(pairs) // 20 + 1
    pairs, valid = (pairs, read_inference(job.valid)) if job.valid else (pairs[held:], pairs[:held])
    if len(pairs) < 2:
        raise ChatbotError("Training needs at least two labelled pairs besides those that validate. Add more.")
    model = _starting_model(job, list(dict.fromkeys(text for pair in pairs for text in pair[:2])), fresh=True)
    accuracy, seen = train_inference(
        Classifier(model.infersent.encoder, TokenCache(model.words)), pairs, valid, job.minutes, progress
    )
    return model, (
        f"Trained the encoder on {len(pairs):,} pairs, in {seen / len(pairs):.1f} passes. "
        f"Validation accuracy on {len(valid):,}: {accuracy:.3f}."
    )


def _starting_model(job: Job, texts: list[str], fresh: bool = False) -> Model:
    """The shipped weights, for each network that they fit."""
    if job.start and job.start.is_dir():
        return Model.load(job.start)
    sample = random.Random(0).sample(texts, min(len(texts), 5000))
    folder = SHIPPED / shipped_name(sample)
    infersent = InferSentConfig(job.encoder, job.units or InferSentConfig.units)
    original = load_original(job.start) if job.start else None
    if original:
        infersent = InferSentConfig("bilstm-max", original.bilstm.units)
    judge = Judge.from_bytes((folder / "judge.json").read_bytes())
    if job.paper or job.vectors or original:
        imn = replace(PAPER_IMN, characters=not needs_multilingual(sample))
        config = ModelConfig(CLASSIC, infersent, imn) if job.paper else ModelConfig(CLASSIC, infersent)
        model = Model.untrained(config, _classic_words(job, texts, corpus=not original), judge)
    elif job.words:
        words = identify(job.words)
        model = Model.untrained(ModelConfig(words, infersent), contextual_words(words), judge)
    else:
        model = Model.load(folder)
        if fresh or infersent != model.config.infersent:
            config = replace(model.config, infersent=infersent)
            model = replace(model, config=config, infersent=Model.untrained(config, model.words, judge).infersent)
        return model
    if original:
        if original.bilstm.lstm.input_size != model.words.width:
            raise ChatbotError(
                f"{job.start} reads vectors of width {original.bilstm.lstm.input_size}. Give those as --vectors."
            )
        model.infersent.encoder = original
    start_matching(model, texts)
    return model


def _classic_words(job: Job, texts: list[str], corpus: bool) -> ClassicWords:
    """word2vec differs from run to run, so a resumed run must find the first one's."""
    if not corpus and not job.vectors:
        raise ChatbotError(f"{job.start} needs the vectors that it was trained with. Give them as --vectors.")
    folder = job.unfinished / f"words-{digest(str(job.vectors), *texts):x}"
    if (folder / "words.safetensors").exists():  # written last
        return ClassicWords.from_files({path.name: path.read_bytes() for path in folder.glob("words.*")})
    from chatbot.training.vectors import make_classic_words

    words = make_classic_words(texts, job.vectors, corpus=corpus)
    for name, content in words.files().items():
        write_atomically(folder / name, content)
    return words
