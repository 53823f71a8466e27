"""How a model stored by an earlier version becomes one of today's."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from chatbot.models.config import ENGLISH, MULTILINGUAL, SHIPPED
from chatbot.models.subject import Subject


def upgraded(files: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """Files that cannot be read come back as they are, for `Model.from_files` to report."""
    try:
        config = json.loads(files["config.json"])
        return _from_format_1(files, config) if config["format"] == 1 else files
    except (KeyError, TypeError, ValueError, SafetensorError):
        return files


def _from_format_1(files: Mapping[str, bytes], config: dict[str, object]) -> Mapping[str, bytes]:
    """InferSent and IMN are kept. Format 1 has no subject network, and its judge reads evidence that is gone."""
    shipped = SHIPPED / ("multilingual" if config["words"] == asdict(MULTILINGUAL) else "english")
    if config["words"] in (asdict(ENGLISH), asdict(MULTILINGUAL)):
        subject = (shipped / "subject.safetensors").read_bytes()
    else:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)  # the same bytes every time, since caches are named for them
            subject = save(Subject(load(files["infersent.safetensors"])["word_weight.weight"].shape[1]).state_dict())
    return {
        **files,
        "config.json": json.dumps(config | {"format": 2}).encode(),
        "judge.safetensors": (shipped / "judge.safetensors").read_bytes(),
        "subject.safetensors": subject,
    }
