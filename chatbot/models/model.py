"""A word model with the networks trained on it, and their stored form: JSON and safetensors, never pickle."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from chatbot.errors import ChatbotError
from chatbot.files import write_atomically
from chatbot.models.association import SCALE, Association
from chatbot.models.classic import ClassicWords
from chatbot.models.config import CLASSIC, MODEL_FORMAT, VERIFIER, ModelConfig, WordsConfig
from chatbot.models.contextual import ContextualWords
from chatbot.models.cross_encoder import CROSS_ENCODER_FILES, CrossEncoder
from chatbot.models.formats import upgraded
from chatbot.models.imn import IMN
from chatbot.models.infersent import InferSent
from chatbot.models.judge import Judge
from chatbot.models.policy import Policy
from chatbot.models.style import Style
from chatbot.models.subject import Subject
from chatbot.models.words import TokenBatch, Words
from chatbot.records import Kind, chunks
from chatbot.text.bags import Bags
from chatbot.text.folding import needs_multilingual

SPELLING_BUCKETS = 1 << 18
_ASSOCIATION, _STYLE = "association.safetensors", "style.safetensors"
_POLICY, _VERIFIER = "policy.safetensors", "verifier.safetensors"
_ADAPTER = "adapter.safetensors"
_POLICY_SHARE = 0.7  # of the product of a context and a reply; chosen on the development logs


def shipped_name(texts: Sequence[str]) -> str:
    """The folder of the shipped weights whose word model reads these texts."""
    return "multilingual" if needs_multilingual(texts) else "english"


@cache
def contextual_words(config: WordsConfig, adapter: bytes = b"") -> ContextualWords:
    """Frozen, so every model in the process can share it."""
    return ContextualWords(config, adapter)


def read_folder(folder: Path) -> dict[str, bytes]:
    if not (folder / "infersent.safetensors").is_file():
        raise ChatbotError(f"{folder} holds no model. Make one with `chatbot train DATA --out {folder}`.")
    paths = [*folder.glob("*.json"), *folder.glob("*.safetensors")]
    return dict(upgraded({path.name: path.read_bytes() for path in paths}))


@dataclass
class Model:
    config: ModelConfig
    words: Words
    infersent: InferSent
    imn: IMN
    subject: Subject
    judge: Judge
    spelling_rarity: np.ndarray  # from 0 to 1 for each hashed character n-gram, in the training text
    association: Association | None = None  # learnt from one corpus, so none is shipped
    verifier: IMN | None = None  # checks that an FAQ entry answers the message; only the shipped word models have one
    policy: Policy | None = None  # learnt from a bot's logs, where it takes the association network's place
    style: Style | None = None  # learnt from one corpus, to order given candidates
    cross_encoder: CrossEncoder | None = None  # likewise, on request
    adapter: bytes = b""  # tunes the word model to FAQs, for InferSent and the verifier

    @classmethod
    def untrained(cls, config: ModelConfig, words: Words, judge: Judge) -> Self:
        infersent = InferSent(config.infersent, words.width).eval()
        imn = IMN(config.imn, words.width, words.vocabulary).eval()
        return cls(
            config, words, infersent, imn, Subject(words.width).eval(), judge, np.ones(SPELLING_BUCKETS, np.float32)
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.from_files(read_folder(folder))

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        try:
            config = TypeAdapter(ModelConfig).validate_json(files["config.json"])
            if config.format > MODEL_FORMAT:
                raise ChatbotError(f"The model has format {config.format}, newer than {MODEL_FORMAT}. Upgrade chatbot.")
            words = ClassicWords.from_files(files) if config.words == CLASSIC else contextual_words(config.words)
            model = cls.untrained(config, words, Judge.from_bytes(files["judge.json"]))
            model.infersent.load_state_dict(load(files["infersent.safetensors"]))
            model.imn.load_state_dict(load(files["imn.safetensors"]))
            model.subject.load_state_dict(load(files["subject.safetensors"]))
            model.spelling_rarity = load(files["spelling.safetensors"])["rarity"].float().numpy()
            if _ASSOCIATION in files:
                model.association = Association.from_weights(load(files[_ASSOCIATION]))
            if _STYLE in files:
                model.style = Style.from_weights(load(files[_STYLE]))
            model.cross_encoder = CrossEncoder.from_files(files)
            if _POLICY in files:
                model.policy = Policy.from_weights(load(files[_POLICY]))
            model.adapter = files.get(_ADAPTER, b"")
            if _VERIFIER in files:
                model.verifier = IMN(VERIFIER, words.width, words.vocabulary).eval()
                model.verifier.load_state_dict(load(files[_VERIFIER]))
        except (KeyError, ValueError, RuntimeError, SafetensorError) as error:
            cause = str(error).splitlines()[0]
            raise ChatbotError(f"The model's files are damaged or incomplete ({cause}). Train it again.") from error
        return model

    def files(self) -> dict[str, bytes]:
        files = self.words.files() | {
            "config.json": (json.dumps(asdict(self.config), indent=2) + "\n").encode(),
            "judge.json": self.judge.to_bytes(),
            "spelling.safetensors": halved({"rarity": torch.from_numpy(self.spelling_rarity)}),
            "subject.safetensors": halved(self.subject.state_dict()),
            "imn.safetensors": halved(self.imn.state_dict()),
            "infersent.safetensors": halved(self.infersent.state_dict()),
        }
        files |= self.cross_encoder.files() if self.cross_encoder else {}
        optional = {_ASSOCIATION: self.association, _POLICY: self.policy, _STYLE: self.style, _VERIFIER: self.verifier}
        files |= {_ADAPTER: self.adapter} if self.adapter else {}
        return files | {name: halved(network.state_dict()) for name, network in optional.items() if network}

    def save(self, folder: Path) -> None:
        files = self.files()
        optional = {_ADAPTER, _ASSOCIATION, _POLICY, _STYLE, _VERIFIER, *CROSS_ENCODER_FILES, "judge.safetensors"}
        for name in optional - files.keys():
            (folder / name).unlink(missing_ok=True)  # an earlier model's
        for name, content in files.items():
            write_atomically(folder / name, content)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """InferSent's unit vectors [texts, width]. Their inner products compare meanings."""
        sentences = (self.infersent(TokenBatch.of(self.words.encode(each), self.device)) for each in chunks(texts, 256))
        vectors = [self.infersent.meanings(each).cpu() for each in sentences]
        return torch.cat([torch.zeros(0, self.words.width), *vectors]).numpy()

    def rarity(self, bags: Bags) -> np.ndarray:
        return self.spelling_rarity[bags.terms % SPELLING_BUCKETS]

    @property
    def width(self) -> int:
        """Of the vectors by which a context finds its reply: InferSent's, then the policy's or association's."""
        return self.words.width + sum(each.width for each in (self.association, self.policy) if each)

    def context_vectors(self, texts: Sequence[str], sentences: Tensor, contexts: Sequence[Sequence[int]]) -> Tensor:
        """Unit vectors [contexts, width]. `sentences` are InferSent's for `texts`, and a context lists their rows."""
        towers = self.infersent.contexts(sentences, contexts)
        if policy := self.policy:
            return self._blended(
                towers, policy.contexts(policy.messages(policy.read(texts), sentences.cpu()), contexts)
            )
        if not (network := self.association):
            return towers
        return self._blended(towers, network.contexts(network(network.read(texts)), contexts))

    def reply_vectors(self, texts: Sequence[str], sentences: Tensor) -> Tensor:
        """Unit vectors [texts, width], in the same space as `context_vectors`."""
        towers = self.infersent.replies(sentences)
        if policy := self.policy:
            return self._blended(towers, policy.replies(policy.messages(policy.read(texts), sentences.cpu())))
        if not (network := self.association):
            return towers
        return self._blended(towers, network.replies(network(network.read(texts))))

    def _blended(self, towers: Tensor, associated: Tensor) -> Tensor:
        """Products of such vectors weigh the two networks as the blend does."""
        blend, share = self.config.blend, _POLICY_SHARE
        if not self.policy:
            scale = self.infersent.scale.item()
            share = blend.association * SCALE / (blend.association * SCALE + blend.infersent * scale)
        return torch.cat([(1 - share) ** 0.5 * towers, share**0.5 * associated.to(towers.device)], 1)

    @property
    def device(self) -> torch.device:
        return self.infersent.log_scale.device

    def to(self, device: torch.device | str) -> None:
        for network in filter(None, (self.infersent, self.imn, self.subject, self.verifier)):
            network.to(device)

    def words_for(self, kind: Kind) -> Words:
        return contextual_words(self.config.words, self.adapter) if kind == "faq" and self.adapter else self.words

    def reranker(self, kind: Kind) -> IMN | None:
        return self.verifier if kind == "faq" else self.imn


def halved(weights: dict[str, Tensor]) -> bytes:
    halves = {name: weight.half() if weight.is_floating_point() else weight for name, weight in weights.items()}
    return save({name: weight.detach().cpu().contiguous() for name, weight in halves.items()})
