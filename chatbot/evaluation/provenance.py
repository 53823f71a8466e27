"""What a report must name for its figures to be cited and made again."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from chatbot.models.model import Model
from chatbot.serving import fingerprint


@dataclass(frozen=True)
class ModelIdentity:
    name: str
    fingerprint: str  # of the weights and the settings, which pin the word model
    words: str


@dataclass(frozen=True)
class Provenance:
    models: tuple[ModelIdentity, ...]
    data: dict[str, str]  # each file's SHA-256, by its name
    version: str
    command: str | None = None  # only the command line has one


def identity(model: Model, name: str) -> ModelIdentity:
    return ModelIdentity(name, fingerprint(model.files()), model.config.words.name)


def provenance_of(models: Sequence[ModelIdentity], data: dict[str, str]) -> Provenance:
    return Provenance(tuple(models), data, version("retrieval-chatbot"))


def hashes(files: Sequence[Path]) -> dict[str, str]:
    """As `sha256sum` gives them, under names that start below the folder which holds them all."""
    root, found = os.path.commonpath([path.parent for path in files]), {}
    for path in files:
        with path.open("rb") as file:
            found[path.relative_to(root).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return found
