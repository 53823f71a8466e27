"""The FAISS index. Its type follows its size, and every type can add and delete."""

import math
import os
import sys
from typing import IO, Any, Self

import numpy as np
import torch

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
_AXES = 384  # of a log's keys. On the development logs, they find as many of the nearest as all 1,024 do
_EVERY_AXIS = np.zeros(0, np.float32)
_SAMPLE_PER_LIST = 30


def list_count(kind: Kind, size: int) -> int:
    """How many inverted lists an index of this size has; 0 for exhaustive search."""
    return 0 if size <= EXHAUSTIVE_UP_TO[kind] or runtime.exact() else max(1, int(2 * math.sqrt(size)))


def sample_size(kind: Kind, size: int) -> int:
    """How many vectors `DenseIndex.create` should be shown."""
    return max(1, _SAMPLE_PER_LIST * list_count(kind, size))


class DenseIndex:
    def __init__(self, index: Any, axes: np.ndarray = _EVERY_AXIS) -> None:
        self._index, self._axes = index, axes

    @classmethod
    def create(cls, kind: Kind, sample: np.ndarray, size: int) -> Self:
        """An empty index, ready for about `size` vectors like the sample."""
        lists = min(list_count(kind, size), len(sample))
        if not lists:
            codes = "Flat" if runtime.exact() else "SQfp16"
            return cls(faiss.index_factory(sample.shape[1], f"IDMap2,{codes}", faiss.METRIC_INNER_PRODUCT))
        axes = _principal_axes(sample) if kind == "log" else _EVERY_AXIS
        sample = _project(sample, axes)
        index = faiss.index_factory(sample.shape[1], f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
        index.cp.min_points_per_centroid, index.cp.niter, index.cp.spherical = 1, 8, True
        index.train(sample)
        index.set_direct_map_type(faiss.DirectMap.Hashtable)
        index.nprobe = min(lists, 48)
        return cls(index, axes)

    # Python opens the file, because FAISS cannot open every path on Windows.
    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        axes = np.load(file)
        return cls(faiss.read_index(faiss.PyCallbackIOReader(file.read)), axes)

    def write(self, file: IO[bytes]) -> None:
        np.save(file, self._axes)
        faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))

    def add(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        self._index.add_with_ids(_project(vectors, self._axes), rows)

    def remove(self, rows: np.ndarray) -> None:
        hashed = isinstance(self._index, faiss.IndexIVF)  # its direct map takes only a plain list of ids
        self._index.remove_ids(faiss.IDSelectorArray(rows) if hashed else rows)

    def search(self, query: np.ndarray, count: int) -> np.ndarray:
        """Rows, best first."""
        rows = self._index.search(_project(query[None], self._axes), count)[1][0]
        return rows[rows >= 0]  # FAISS pads with -1

    def products(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.einsum("rw,w->r", self._index.reconstruct_batch(rows), _project(query, self._axes))


def _principal_axes(sample: np.ndarray) -> np.ndarray:
    """[axes, width]. The sample is not centred, since that would change the order of inner products."""
    vectors = torch.from_numpy(sample)
    return torch.linalg.eigh(vectors.T @ vectors).eigenvectors.T[-_AXES:].contiguous().numpy()


def _project(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return (torch.from_numpy(vectors) @ torch.from_numpy(axes).T).numpy() if len(axes) else vectors
