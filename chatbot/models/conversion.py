"""Fetch a pretrained word model, and convert it once for ONNX Runtime."""

import hashlib
import logging
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnxruntime
import torch
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors.torch import load

from chatbot.errors import ChatbotError
from chatbot.models.config import ENGLISH, MULTILINGUAL, WordsConfig
from chatbot.records import digest

log = logging.getLogger(__name__)

_PROBE = "My order 4417 has not arrived yet, so could you please tell me where it is? 我的订单到哪里了？"
_LEAST_COSINE = 0.97
_WEIGHTS = "model.safetensors"
_QUICK_FORMS = ("int8", "int7", "blocks")  # only folders made before version 0.4.0 have the last two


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


def has_original(config: WordsConfig) -> bool:
    """Whether it is on this machine. A converted folder may have been copied here without it."""
    from huggingface_hub import try_to_load_from_cache

    if Path(config.name).is_absolute():
        return Path(config.name).is_dir()
    return isinstance(try_to_load_from_cache(config.name, _WEIGHTS, revision=config.revision or None), str)


def fetch(config: WordsConfig) -> Path:
    """The folder of the original model. The hub's client draws the progress bars."""
    if Path(config.name).is_dir():
        if identify(config.name) != config:
            raise ChatbotError(f"The word model in {config.name} is not the one that was trained on. Train again.")
        return Path(config.name)
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    download = partial(hf_hub_download, config.name, revision=config.revision or None)
    try:
        if not has_original(config):
            size = hf_hub_download(config.name, _WEIGHTS, revision=config.revision or None, dry_run=True).file_size or 0
            log.info("Downloading the word model %s (%.0f MB). This happens once.", config.name, size / 1e6)
        paths = [download(name) for name in ("config.json", "tokenizer.json", _WEIGHTS)]
    except RemoteEntryNotFoundError as error:
        raise ChatbotError(f"{config.name} lacks tokenizer.json or {_WEIGHTS}. Choose a model with both.") from error
    except Exception as error:  # the hub's client lets its HTTP library's own errors through
        raise ChatbotError(
            f"Cannot download the word model {config.name} ({type(error).__name__}). Connect to huggingface.co once, "
            "name a mirror in HF_ENDPOINT, or copy ~/.cache/retrieval-chatbot from a machine that has run the bot."
        ) from error
    return Path(paths[0]).parent


def load_transformer(config: WordsConfig, adapter: bytes = b"") -> Any:
    """The model in float32: the reference, and what a GPU runs. An adapter is a low-rank change to it (LoRA)."""
    folder = fetch(config)
    import transformers

    try:
        with quiet():
            model = transformers.AutoModel.from_pretrained(
                folder, attn_implementation="eager", use_safetensors=True, dtype=torch.float32
            ).eval()
    except (OSError, ValueError) as error:
        raise ChatbotError(f"{config.name} is not a text encoder with safetensors weights: {error}") from error
    factors = load(adapter) if adapter else {}
    for layer in {name.rpartition(".")[0] for name in factors}:
        model.get_submodule(layer).weight.data.addmm_(factors[f"{layer}.up"].float(), factors[f"{layer}.down"].float())
    return model


def converted(config: WordsConfig) -> Path:
    """A folder with the tokenizer, the embedding table, the layers in int8, and a probe for those."""
    root = user_cache_path("retrieval-chatbot", ensure_exists=True)
    return _made_once(root / f"words-{digest(config.name, config.revision):x}", config, partial(_convert, config))


def open_session(config: WordsConfig, exact: bool, adapter: bytes, threads: int) -> Any:
    """The layers in int8 if they agree with float32 on this CPU. Otherwise float32 joins the folder, and is used."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls, others need the cores
    options.log_severity_level = 3
    open_form = partial(onnxruntime.InferenceSession, sess_options=options, providers=["CPUExecutionProvider"])
    folder = converted(config)
    if adapter:
        name = f"adapted-{hashlib.sha256(adapter).hexdigest()[:16]}"
        folder = _made_once(folder / name, config, lambda path: _Layers(config, adapter).save(path))
    probe = np.load(folder / "probe.npz")
    for name in () if exact else _QUICK_FORMS:
        if (path := folder / f"{name}.onnx").exists():
            session = open_form(path)
            states = session.run(None, {"embedded": probe["embedded"]})[0]
            if torch.cosine_similarity(torch.tensor(states), torch.tensor(probe["states"]), -1).mean() >= _LEAST_COSINE:
                return session
    return open_form(_made_once(folder / "float32.onnx", config, partial(_convert_exactly, config, adapter)))


def _made_once(path: Path, config: WordsConfig, make: Callable[[Path], None]) -> Path:
    """Whole or not at all, and by one of the processes that want it."""
    if not path.exists():
        with FileLock(f"{path}.lock"), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            if not path.exists():
                fetch(config)
                log.info("Converting %s for the CPU. This takes up to a minute, and happens once.", config.name)
                make(staged := Path(scratch) / path.name)
                size = sum(each.stat().st_size for each in Path(scratch).rglob("*"))
                staged.rename(path)
                log.info("Saved it in %s (%.0f MB).", path, size / 1e6)
    return path


class _Layers(torch.nn.Module):
    """The model without its embedding table, which is mapped from disk so that only the rows in use are read."""

    def __init__(self, config: WordsConfig, adapter: bytes = b"") -> None:
        super().__init__()
        self.model, self.tokenizer = load_transformer(config, adapter), fetch(config) / "tokenizer.json"
        if not self.tokenizer.exists():
            raise ChatbotError(f"{config.name} has no tokenizer.json. Choose a model that has one.")
        self.table: torch.Tensor = self.model.get_input_embeddings().weight.detach()

    def forward(self, embedded: torch.Tensor) -> torch.Tensor:
        return self.model(inputs_embeds=embedded).last_hidden_state

    def export(self) -> Any:
        """An ONNX model that takes any number of messages of one length."""
        example = torch.zeros(2, 8, self.table.shape[1])
        with quiet():
            program = torch.onnx.export(
                self.eval(),
                (example,),
                input_names=["embedded"],
                dynamic_shapes=({0: "messages", 1: "tokens"},),
                verbose=False,
            )
        return cast(torch.onnx.ONNXProgram, program).model_proto

    def save(self, folder: Path) -> None:
        """In int8, with a probe of what float32 gives."""
        from tokenizers import Tokenizer

        from chatbot.models.quantising import quantise

        folder.mkdir()
        splitter = Tokenizer.from_file(str(self.tokenizer))
        splitter.no_padding()
        probe = self.table[splitter.encode(_PROBE).ids][None]
        with torch.no_grad():
            np.savez(folder / "probe.npz", embedded=probe.numpy(), states=self(probe).numpy())
        (folder / "int8.onnx").write_bytes(quantise(self.export()).SerializeToString())


def _convert(config: WordsConfig, folder: Path) -> None:
    layers = _Layers(config)
    layers.save(folder)
    shutil.copyfile(layers.tokenizer, folder / "tokenizer.json")
    np.save(folder / "embeddings.npy", layers.table.half().numpy())


def _convert_exactly(config: WordsConfig, adapter: bytes, path: Path) -> None:
    path.write_bytes(_Layers(config, adapter).export().SerializeToString())


@contextmanager
def quiet() -> Iterator[None]:
    """The loader and the exporter warn of weights and operators that are not used here."""
    from transformers.utils.logging import set_tqdm_hook

    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    hook = set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        set_tqdm_hook(hook)
        logging.disable(before)
