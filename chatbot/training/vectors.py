"""Make classic words: pretrained vectors from a file, beside word2vec trained on the corpus."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from chatbot.errors import ChatbotError
from chatbot.models.classic import ClassicWords, classic_tokens
from chatbot.text.folding import needs_multilingual

_MOST_PRETRAINED = 400_000  # such files list the commonest words first
_ALWAYS_KEPT = 50_000  # so that a bot knows common words that its corpus lacks
_MEAN_SQUARE = 0.3  # about that of GloVe vectors
_CORPUS_TOKENS = 12_000_000  # how many word2vec reads, over all its passes


def _gensim() -> ModuleType:
    try:
        from gensim import models
    except ImportError:
        raise ChatbotError(
            "Classic words need gensim. In the project's folder, run: pip install '.[classic]'"
        ) from None
    return models


def read_vectors(path: Path) -> dict[str, np.ndarray]:
    """A GloVe, word2vec (text, or binary as .bin) or fastText .vec file, gzipped or not."""
    vectors: dict[str, np.ndarray] = {}
    number = 0
    try:
        if ".bin" in path.suffixes:
            loaded = _gensim().KeyedVectors.load_word2vec_format(
                path, binary=True, limit=_MOST_PRETRAINED, unicode_errors="replace"
            )
            return {word.lower(): loaded[word] for word in reversed(loaded.index_to_key)}
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", errors="replace") as lines:
            width = 0
            for number, line in enumerate(lines, 1):
                fields = line.rstrip().split(" ")
                if number == 1 and len(fields) == 2:  # word2vec's header: the count and the width
                    width = int(fields[1])
                elif line.strip():
                    width = width or len(fields) - 1
                    # Some words contain spaces, so the vector is counted from the end.
                    vector = np.array(fields[1:][-width:], np.float32).reshape(width)
                    vectors.setdefault(" ".join(fields[:-width]).lower(), vector)
                if len(vectors) == _MOST_PRETRAINED:
                    break
    except (ValueError, EOFError) as error:
        raise ChatbotError(
            f"{path}, line {number}: not a word with its vector. Give a GloVe, word2vec or .vec file."
        ) from error
    if not vectors:
        raise ChatbotError(f"{path} holds no vectors. Give a GloVe, word2vec or .vec file.")
    return vectors


def make_classic_words(texts: Sequence[str], pretrained: Path | None, *, corpus: bool = True) -> ClassicWords:
    """A part is zero for a word that it lacks.

    Beside corpus vectors, each part is scaled to one size. Alone, pretrained vectors stay as they are.
    """
    parts = [read_vectors(pretrained)] if pretrained else []
    words = dict.fromkeys(list(parts[0])[:_ALWAYS_KEPT] if parts else [])
    distinct: dict[str, str] = {}  # one string a word keeps a large corpus small
    sentences = [[distinct.setdefault(word, word) for word in classic_tokens(text)] for text in texts]
    words |= dict.fromkeys(word for word in distinct if parts and word in parts[0])
    if corpus:
        tokens = sum(map(len, sentences))
        trained = (
            _gensim()
            .Word2Vec(
                sentences,
                vector_size=200 if needs_multilingual(texts[:5000]) else 100,
                sg=1,
                min_count=2 if tokens > 50_000 else 1,
                epochs=int(np.clip(_CORPUS_TOKENS // tokens, 1, 20)),
            )
            .wv
        )
        parts.append(dict(zip(trained.index_to_key, trained.vectors - trained.vectors.mean(0), strict=True)))
        words |= dict.fromkeys(trained.index_to_key)
    tables = []
    for part in parts:
        missing = np.zeros_like(next(iter(part.values())))
        table = np.stack([part.get(word, missing) for word in words])
        lengths = np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-9)
        tables.append(table / lengths * np.sqrt(_MEAN_SQUARE * len(missing)) if corpus else table)
    return ClassicWords(list(words), np.hstack(tables))
