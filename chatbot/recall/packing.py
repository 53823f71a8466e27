"""Floats in two or four bits each, in blocks that have a scale of their own."""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np

Bits = Literal[2, 4]
BLOCK = 128

# The Lloyd-Max levels for a standard normal variable. Four bits spend one level on zero, which keeps padding exact.
_UPPER = np.array([0.274, 0.555, 0.851, 1.175, 1.546, 2.007, 2.681])
_LEVELS = {2: np.array([-1.51, -0.453, 0.453, 1.51], "f"), 4: np.array([*-_UPPER[::-1], 0, *_UPPER], "f")}


class Packed(NamedTuple):
    codes: np.ndarray  # [..., blocks, bytes]
    scales: np.ndarray  # [..., blocks], in float16


def pack(values: np.ndarray, bits: Bits) -> Packed:
    """Each block keeps its length. The last axis is padded at its start to whole blocks."""
    padded = np.pad(values.astype(np.float32), [(0, 0)] * (values.ndim - 1) + [(-values.shape[-1] % BLOCK, 0)])
    blocks, levels = padded.reshape(*values.shape[:-1], -1, BLOCK), _LEVELS[bits]
    squares = np.square(blocks).sum(-1)
    standard = blocks * np.sqrt(np.count_nonzero(blocks, -1) / (squares + 1e-12), dtype=np.float32)[..., None]
    codes = np.zeros(blocks.shape, np.uint8)
    for bound in (levels[1:] + levels[:-1]) / 2:
        codes += standard > bound
    scales = np.sqrt(squares / (np.square(levels.take(codes) * (blocks != 0)).sum(-1) + 1e-12))
    joined = sum(codes[..., at :: 8 // bits] << bits * at for at in range(8 // bits))
    return Packed(np.asarray(joined), scales.astype(np.float16))


def unpack(packed: Packed) -> np.ndarray:
    """[..., blocks × BLOCK], in float32"""
    values = _table(8 * packed.codes.shape[-1] // BLOCK).take(packed.codes, 0).reshape(*packed.scales.shape, BLOCK)
    values *= packed.scales.astype(np.float32)[..., None]
    return values.reshape(*packed.scales.shape[:-1], -1)


@cache
def _table(bits: int) -> np.ndarray:
    """The values that each byte stands for."""
    return _LEVELS[bits].take(np.arange(256)[:, None] >> np.arange(0, 8, bits) & 2**bits - 1, mode="clip")
