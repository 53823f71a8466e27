"""The FAISS index. Its type follows its size, and every type can add and delete."""

import math
import os
import sys
from typing import IO, Any, Self

import numpy as np

from chatbot.models import runtime
from chatbot.records import Kind

if sys.platform == "darwin":
    # The torch and faiss-cpu wheels each bring an OpenMP runtime, and two with threads crash. Untested on a Mac.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")

import faiss

if sys.platform == "darwin":
    faiss.omp_set_num_threads(1)

# An FAQ is searched by half its key at a time, which inverted lists serve less well, so it gets them later.
EXHAUSTIVE_UP_TO = {"faq": 25_000, "log": 2_000}
_CODES = {"faq": "SQ8", "log": "SQ4"}
_SAMPLE_PER_LIST = 30


def list_count(kind: Kind, size: int) -> int:
    """How many inverted lists an index of this size has; 0 for exhaustive search."""
    return 0 if size <= EXHAUSTIVE_UP_TO[kind] or runtime.exact() else max(1, int(2 * math.sqrt(size)))


def sample_size(kind: Kind, size: int) -> int:
    """How many vectors `DenseIndex.create` should be shown."""
    return max(1, _SAMPLE_PER_LIST * list_count(kind, size))


class DenseIndex:
    def __init__(self, index: Any) -> None:
        self._index = index

    @classmethod
    def create(cls, kind: Kind, sample: np.ndarray, size: int) -> Self:
        """An empty index, ready for about `size` vectors like the sample."""
        width, lists = sample.shape[1], min(list_count(kind, size), len(sample))
        if not lists:
            codes = "Flat" if runtime.exact() else "SQfp16"
            return cls(faiss.index_factory(width, f"IDMap2,{codes}", faiss.METRIC_INNER_PRODUCT))
        index = faiss.index_factory(width, f"IVF{lists},{_CODES[kind]}", faiss.METRIC_INNER_PRODUCT)
        index.cp.min_points_per_centroid, index.cp.niter, index.cp.spherical = 1, 8, True
        index.train(sample)
        index.set_direct_map_type(faiss.DirectMap.Hashtable)
        index.nprobe = min(lists, 48)
        return cls(index)

    # Python opens the file, because FAISS cannot open every path on Windows.
    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        return cls(faiss.read_index(faiss.PyCallbackIOReader(file.read)))

    def write(self, file: IO[bytes]) -> None:
        faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))

    def add(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        self._index.add_with_ids(vectors, rows)

    def remove(self, rows: np.ndarray) -> None:
        hashed = isinstance(self._index, faiss.IndexIVF)  # its direct map takes only a plain list of ids
        self._index.remove_ids(faiss.IDSelectorArray(rows) if hashed else rows)

    def search(self, query: np.ndarray, count: int) -> np.ndarray:
        """Rows, best first."""
        rows = self._index.search(query[None], count)[1][0]
        return rows[rows >= 0]  # FAISS pads with -1

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._index.reconstruct_batch(rows)
