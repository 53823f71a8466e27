"""Fetch a pretrained word model, and convert it once for ONNX Runtime."""

import hashlib
import logging
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from filelock import FileLock
from platformdirs import user_cache_path

from chatbot.errors import ChatbotError
from chatbot.models.config import ENGLISH, MULTILINGUAL, READER, WordsConfig
from chatbot.records import digest

log = logging.getLogger(__name__)

_PROBE = "My order 4417 has not arrived yet, so could you please tell me where it is? 我的订单到哪里了？"
_LEAST_COSINE = 0.97


def identify(name: str) -> WordsConfig:
    """Pin a hub name to its commit, or a folder to its content."""
    for known in (ENGLISH, MULTILINGUAL):
        if name == known.name:
            return known
    if Path(name).is_dir():
        content = hashlib.sha256()
        for path in sorted(Path(name).glob("*.safetensors")):
            content.update(path.read_bytes())
        return WordsConfig(str(Path(name).resolve()), content.hexdigest()[:40])
    return WordsConfig(name, fetch(WordsConfig(name)).name)


def fetch(config: WordsConfig) -> Path:
    """The folder of the original model."""
    if Path(config.name).is_dir():
        if identify(config.name) != config:
            raise ChatbotError(f"The word model in {config.name} is not the one that was trained on. Train again.")
        return Path(config.name)
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            config.name, revision=config.revision or None, allow_patterns=["*.json", "model.safetensors"]
        )
    except Exception as error:  # the hub's client lets its HTTP library's own errors through
        raise ChatbotError(
            f"Cannot download the word model {config.name} ({type(error).__name__}). Connect to huggingface.co once, "
            "or copy ~/.cache/retrieval-chatbot from a machine that has run the bot."
        ) from error
    return Path(folder)


def load_transformer(config: WordsConfig) -> Any:
    """The model in float32: the reference, and what a GPU runs."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return transformers.AutoModel.from_pretrained(
            fetch(config), attn_implementation="eager", use_safetensors=True, dtype=torch.float32
        ).eval()
    except (OSError, ValueError) as error:
        raise ChatbotError(f"{config.name} is not a text encoder with safetensors weights: {error}") from error


def converted(config: WordsConfig) -> Path:
    """A folder with the tokenizer, the embedding table, and the layers in float32 and in int8."""
    root = user_cache_path("retrieval-chatbot", ensure_exists=True)
    folder = root / f"words-{digest(config.name, config.revision):x}"
    if not folder.exists():
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=root) as scratch:
            if not folder.exists():
                log.info("Preparing the word model %s. This happens once.", config.name)
                (staged := Path(scratch) / "model").mkdir()
                _convert(config, staged)
                staged.rename(folder)
    return folder


class _Layers(torch.nn.Module):
    """The model without its embedding table, which is mapped from disk so that only the rows in use are read."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, embedded: torch.Tensor) -> torch.Tensor:
        return self.model(inputs_embeds=embedded).last_hidden_state


def _convert(config: WordsConfig, folder: Path) -> None:
    from tokenizers import Tokenizer

    layers = _Layers(load_transformer(config)).eval()
    tokenizer = fetch(config) / "tokenizer.json"
    if not tokenizer.exists():
        raise ChatbotError(f"{config.name} has no tokenizer.json. Choose a model that has one.")
    shutil.copyfile(tokenizer, folder / "tokenizer.json")
    table = layers.model.get_input_embeddings().weight.detach()
    np.save(folder / "embeddings.npy", table.half().numpy())
    probe = table[Tokenizer.from_file(str(tokenizer)).encode(_PROBE).ids][None]
    with torch.no_grad():
        np.savez(folder / "probe.npz", embedded=probe.numpy(), states=layers(probe).numpy())
    reference = folder / "float32.onnx"
    with _quiet():
        axes = {"embedded": {1: "tokens"}}
        torch.onnx.export(layers, (probe,), reference, input_names=["embedded"], dynamic_axes=axes, dynamo=False)
        (_quantise_blocks if config == READER else _quantise)(reference)


@contextmanager
def _quiet() -> Iterator[None]:
    """The quantisers advise through the root logger, and configure it for good if it has no handler."""
    logging.root.addHandler(handler := logging.NullHandler())
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
        logging.root.removeHandler(handler)


def _quantise(reference: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    for name, narrow in (("int8", False), ("int7", True)):
        quantize_dynamic(reference, reference.with_stem(name), ["MatMul"], per_channel=True, reduce_range=narrow)


def _quantise_blocks(reference: Path) -> None:
    """MPNet has a few huge activations, which spoil a scale that the whole input shares. Each block gets its own."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantiser = MatMulNBitsQuantizer(str(reference), bits=8, block_size=128, is_symmetric=True, accuracy_level=4)
    quantiser.process()
    quantiser.model.save_model_to_file(str(reference.with_stem("blocks")))


def open_session(folder: Path, exact: bool) -> Any:
    """The quickest form that agrees with float32 on this CPU. Without VNNI, full-range int8 products overflow."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # messages run side by side instead
    options.log_severity_level = 3
    probe = np.load(folder / "probe.npz")
    quick = [name for name in ("int8", "int7", "blocks") if not exact and (folder / f"{name}.onnx").exists()]
    for name in (*quick, "float32"):
        session = onnxruntime.InferenceSession(folder / f"{name}.onnx", options, ["CPUExecutionProvider"])
        states = session.run(None, {"embedded": probe["embedded"]})[0]
        if torch.cosine_similarity(torch.tensor(states), torch.tensor(probe["states"]), -1).mean() >= _LEAST_COSINE:
            break
    return session
