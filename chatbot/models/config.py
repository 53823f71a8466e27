"""The sizes of a model, as saved beside its weights."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

EncoderName = Literal["lstm", "gru", "bigru-last", "bilstm-mean", "bilstm-max", "self-attentive", "convnet"]
MODEL_FORMAT = 4
SHIPPED = Path(__file__).parent.parent / "weights"


@dataclass(frozen=True)
class WordsConfig:
    """Which word model the weights were trained on."""

    name: str  # a Hugging Face name, a folder, or "classic"
    revision: str = ""  # the hub's commit, or a digest of the folder


CLASSIC = WordsConfig("classic")
ENGLISH = WordsConfig("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
MULTILINGUAL = WordsConfig(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
READER = WordsConfig("sentence-transformers/all-mpnet-base-v2", "e8c3b32edf5434bc2275fc9bab85f82640a19130")


@dataclass(frozen=True)
class InferSentConfig:
    encoder: EncoderName = "bilstm-max"
    units: int = 128
    dropout: float = 0.15


@dataclass(frozen=True)
class IMNConfig:
    layers: int = 2
    units: int = 64
    aggregation_units: int = 48
    hidden: int = 128
    projection: int = 64  # 0: the paper's matching, with no projection, match features or turn embedding
    characters: bool = False
    dropout: float = 0.15
    turns: int = 20
    candidate_tokens: int = 50


VERIFIER = IMNConfig(dropout=0.25, candidate_tokens=80)

PAPER_IMN = IMNConfig(
    layers=3, units=200, aggregation_units=200, hidden=256, projection=0, characters=True, dropout=0.2, turns=10
)


@dataclass(frozen=True)
class Blend:
    """How recall weighs the two networks' logits, fitted on the validation groups."""

    infersent: float = 0.5
    association: float = 0.3


@dataclass(frozen=True)
class ModelConfig:
    words: WordsConfig
    infersent: InferSentConfig = field(default_factory=InferSentConfig)
    imn: IMNConfig = field(default_factory=IMNConfig)
    blend: Blend = field(default_factory=Blend)
    format: int = MODEL_FORMAT
