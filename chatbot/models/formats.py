"""How a model stored by an earlier version becomes one of today's."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from chatbot.models.config import ENGLISH, MODEL_FORMAT, MULTILINGUAL, SHIPPED
from chatbot.models.subject import Subject


def upgraded(files: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """Files that cannot be read come back as they are, for `Model.from_files` to report."""
    try:
        config = json.loads(files["config.json"])
        return _with_shipped_parts(files, config) if config["format"] < MODEL_FORMAT else files
    except (KeyError, TypeError, ValueError, SafetensorError):
        return files


def _with_shipped_parts(files: Mapping[str, bytes], config: dict[str, object]) -> Mapping[str, bytes]:
    """The trained networks are kept. Older judges read evidence that is gone, and format 1 has no subject network."""
    shipped = SHIPPED / ("multilingual" if config["words"] == asdict(MULTILINGUAL) else "english")
    names = ["judge.json"]
    if config["words"] in (asdict(ENGLISH), asdict(MULTILINGUAL)):
        names += ["subject.safetensors", "adapter.safetensors", "verifier.safetensors"]
    parts = {name: (shipped / name).read_bytes() for name in names} | dict(files)
    if "subject.safetensors" not in parts:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)  # the same bytes every time, since caches are named for them
            width = load(files["infersent.safetensors"])["word_weight.weight"].shape[1]
            parts["subject.safetensors"] = save(Subject(width).state_dict())
    parts.pop("judge.safetensors", None)
    return parts | {"config.json": json.dumps(config | {"format": MODEL_FORMAT}).encode()}
