"""Writes an ONNX model's bytes. The onnx package would, but takes almost half a second to import.

The numbers are those of the fields in onnx.proto.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

Attribute = int | float | str | list[int]
Field = int | float | str | bytes

TYPES = {"float32": 1, "int32": 6, "int64": 7, "bool": 9}
_IR_VERSION, _OPSET = 9, 20
_ATTRIBUTES = {float: (2, 1), int: (3, 2), str: (4, 3), list: (8, 7)}  # the field that holds it, and its type's number


def node(operator: str, inputs: Sequence[str], output: str, attributes: Mapping[str, Attribute]) -> bytes:
    def attribute(name: str, value: Attribute) -> bytes:
        field, type_ = _ATTRIBUTES[type(value)]
        return _fields(1, name) + _fields(field, *value if isinstance(value, list) else [value]) + _fields(20, type_)

    listed = map(attribute, attributes, attributes.values())
    return _fields(1, *inputs) + _fields(2, output) + _fields(4, operator) + _fields(5, *listed)


def constant(name: str, values: np.ndarray) -> bytes:
    content = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return _fields(1, *values.shape) + _fields(2, TYPES[values.dtype.name]) + _fields(8, name) + _fields(9, content)


def variable(name: str, example: np.ndarray) -> bytes:
    """An input of the example's type and number of axes, of any sizes."""
    tensor = _fields(1, TYPES[example.dtype.name]) + _fields(2, _fields(1, *[b""] * example.ndim))
    return _fields(1, name) + _fields(2, _fields(1, tensor))


def model(nodes: Iterable[bytes], constants: Iterable[bytes], inputs: Iterable[bytes], outputs: Iterable[str]) -> bytes:
    graph = _fields(1, *nodes) + _fields(2, "traced") + _fields(5, *constants) + _fields(11, *inputs)
    graph += _fields(12, *(_fields(1, name) for name in outputs))
    return _fields(1, _IR_VERSION) + _fields(8, _fields(2, _OPSET)) + _fields(7, graph)


def _fields(number: int, *values: Field) -> bytes:
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value % 2**64)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
