"""Writes down the torch calls of one run as ONNX nodes.

torch's own exporter takes seconds to load and to run. This takes milliseconds, and knows only what the models here use.
"""

from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.overrides import TorchFunctionMode

_END, _OPSET = 2**62, 20

_UNARY = {"relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh", "exp": "Exp", "log": "Log", "sqrt": "Sqrt"}
_UNARY |= {"gelu": "Gelu", "__invert__": "Not"}
_BINARY = {"add": "Add", "add_": "Add", "sub": "Sub", "mul": "Mul", "div": "Div", "pow": "Pow", "matmul": "MatMul"}
_CASTS = ("float", "int", "to", "detach")
_KNOWN_AHEAD = ("dtype", "device", "is_cpu")


class UntraceableError(Exception):
    """The code makes a call that has no rule here, or looks at the values of its inputs."""


class _Size(int):
    """The length of a traced tensor's axis. It can only be passed on: any other use would fix it at the example's."""

    of: tuple[str, int]

    def _refuse(self, other: object) -> NoReturn:
        raise UntraceableError("a size")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = _refuse


def _tensors(values: Any) -> Iterator[Tensor]:
    if isinstance(values, Tensor):
        yield values
    elif isinstance(values, tuple | list):
        for each in values:
            yield from _tensors(each)


def _type(dtype: torch.dtype | None) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(str(dtype).removeprefix("torch.")))


class Trace(TorchFunctionMode):
    """While it is entered, calls that depend on an `input` add nodes. The results of all others become constants."""

    def __init__(self) -> None:
        super().__init__()
        self._nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self._constants: dict[str, np.ndarray] = {}
        self._inputs: dict[str, Tensor] = {}
        self._names: dict[int, tuple[str, Tensor]] = {}  # by id, which stays unique while the tensor is held here

    def input(self, name: str, example: Tensor) -> Tensor:
        self._inputs[name] = self._named(example.clone(), name)
        return self._inputs[name]

    def apply(self, operator: str, inputs: Sequence[Tensor], example: Tensor, **attributes: Any) -> Tensor:
        """Add a node that no torch call stands for. `example` has the shape of its output."""
        return self._named(example, self._node(operator, *map(self._name, inputs), **attributes))

    def model(self, outputs: Sequence[Tensor]) -> bytes:
        names = [self._node("Identity", self._name(each)) for each in outputs]
        used = {name for _, inputs, _, _ in self._nodes for name in inputs}
        graph = helper.make_graph(
            [helper.make_node(operator, inputs, [name], **options) for operator, inputs, name, options in self._nodes],
            "traced",
            [
                helper.make_tensor_value_info(name, _type(each.dtype), [None] * each.ndim)
                for name, each in self._inputs.items()
                if name in used
            ],
            [helper.make_empty_tensor_value_info(name) for name in names],
            [numpy_helper.from_array(values, name) for name, values in self._constants.items()],
        )
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", _OPSET)]).SerializeToString()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        call = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__  # a property, or not
        if call in _KNOWN_AHEAD or not any(id(each) in self._names for each in _tensors([args, [*kwargs.values()]])):
            return result
        if call == "shape":
            return tuple(self._size(args[0], axis) for axis in range(len(result)))
        if call == "max" and len(args) == 2 and isinstance(args[1], int):  # its indices are not traced
            return SimpleNamespace(values=self._named(result.values, self._amax(*args)))
        if call in _UNARY and not any(value not in (False, "none") for value in kwargs.values()):
            return self._named(result, self._node(_UNARY[call], self._name(args[0])))
        if call in _BINARY and not kwargs:
            return self._named(result, self._node(_BINARY[call], *(self._name(each, result.dtype) for each in args)))
        if call in _CASTS:
            return self._named(result, self._name(args[0], result.dtype))
        if not (rule := _RULES.get(call)):
            raise UntraceableError(call)
        return self._named(result, rule(self, *args, **kwargs))

    def _named(self, tensor: Tensor, name: str) -> Tensor:
        self._names[id(tensor)] = name, tensor
        return tensor

    def _name(self, value: Tensor | float | list[int], dtype: torch.dtype | None = None) -> str:
        if id(value) in self._names:
            name, tensor = self._names[id(value)]
            return name if dtype in (None, tensor.dtype) else self._cast(name, dtype)
        name = f"constant {len(self._constants)}"
        self._constants[name] = torch.as_tensor(value, dtype=dtype).detach().numpy()
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append((operator, list(inputs), name := f"value {len(self._nodes)}", attributes))
        return name

    def _cast(self, name: str, dtype: torch.dtype | None) -> str:
        return self._node("Cast", name, to=_type(dtype))

    def _size(self, tensor: Tensor, axis: int) -> _Size:
        size = _Size(tensor.shape[axis])
        size.of = self._name(tensor), axis
        return size

    def _resized(self, x: Tensor, first: int, last: int, sizes: Sequence[int]) -> str:
        """With other sizes in place of the axes from `first` to `last`."""
        name, first, last = self._name(x), first % x.ndim, last % x.ndim
        middle = [
            self._node("Shape", size.of[0], start=size.of[1], end=size.of[1] + 1)
            if isinstance(size, _Size)
            else self._name([size])
            for size in sizes
        ]
        before, after = [self._name([0])] * first, [self._node("Shape", name, start=last + 1)] * (last + 1 < x.ndim)
        return self._node("Reshape", name, self._node("Concat", *before, *middle, *after, axis=0))  # 0 keeps a size

    # The rules, which take the arguments of the torch calls that they are named for.

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> str:
        product = self._node("MatMul", self._name(x), self._name(weight.T))
        return product if bias is None else self._node("Add", product, self._name(bias))

    def _addmm(self, total: Tensor, one: Tensor, other: Tensor) -> str:
        return self._node("Gemm", *map(self._name, (one, other, total)))

    def _dropout(self, x: Tensor, p: float, training: bool, inplace: bool) -> str:
        if training:
            raise UntraceableError("dropout")
        return self._name(x)

    def _normalize(self, x: Tensor, p: float, dim: int, eps: float, out: None) -> str:
        length = self._node({1: "ReduceL1", 2: "ReduceL2"}[int(p)], self._name(x), self._name([dim]))
        return self._node("Div", self._name(x), self._node("Max", length, self._name(eps)))

    def _layer_norm(self, x: Tensor, shape: Sequence[int], weight: Tensor, bias: Tensor, eps: float) -> str:
        return self._node("LayerNormalization", *map(self._name, (x, weight, bias)), axis=-len(shape), epsilon=eps)

    def _clamp(self, x: Tensor, least: float, most: float) -> str:
        return self._node("Clip", *(self._name(each, x.dtype) for each in (x, least, most)))

    def _softmax(self, x: Tensor, dim: int) -> str:
        return self._node("Softmax", self._name(x), axis=dim)

    def _sum(self, x: Tensor, dim: int, keepdim: bool = False) -> str:
        return self._node("ReduceSum", self._name(x), self._name([dim]), keepdims=int(keepdim))

    def _amax(self, x: Tensor, dim: int) -> str:
        return self._node("ReduceMax", self._name(x, torch.float32), self._name([dim]), keepdims=0)

    def _any(self, x: Tensor, dim: int) -> str:
        return self._cast(self._amax(x, dim), torch.bool)

    def _equal(self, one: Tensor, other: Tensor) -> str:
        return self._node("Equal", self._name(one), self._name(other, one.dtype))

    def _cat(self, parts: Sequence[Tensor], dim: int = 0) -> str:
        return self._node("Concat", *map(self._name, parts), axis=dim)

    def _stack(self, parts: Sequence[Tensor], dim: int = 0) -> str:
        return self._node(
            "Concat", *(self._node("Unsqueeze", self._name(each), self._name([dim])) for each in parts), axis=dim
        )

    def _index_select(self, x: Tensor, dim: int, index: Tensor) -> str:
        return self._node("Gather", self._name(x), self._name(index), axis=dim)

    def _embedding(self, index: Tensor, table: Tensor, **_: object) -> str:
        return self._index_select(table, 0, index)

    def _getitem(self, x: Tensor, key: Any) -> str:
        if isinstance(key, Tensor) and key.dtype == torch.int64:
            return self._index_select(x, 0, key)
        name, parts, axis = self._name(x), key if isinstance(key, tuple) else (key,), 0
        for part in parts:
            if part is Ellipsis:
                axis += x.ndim - sum(each is not None and each is not Ellipsis for each in parts)
            elif part is None:
                name, axis = self._node("Unsqueeze", name, self._name([axis])), axis + 1
            elif type(part) is int:
                name = self._node("Gather", name, self._name(part), axis=axis)
            elif isinstance(part, slice):
                bounds = part.start or 0, _END if part.stop is None else part.stop, axis, part.step or 1
                if part != slice(None):
                    name = self._node("Slice", name, *(self._name([each]) for each in bounds))
                axis += 1
            else:
                raise UntraceableError("indexing")
        return name

    def _transpose(self, x: Tensor, one: int = -1, other: int = -2) -> str:
        order = list(range(x.ndim))
        order[one], order[other] = order[other], order[one]
        return self._node("Transpose", self._name(x), perm=order)

    def _flatten(self, x: Tensor, first: int = 0, last: int = -1) -> str:
        return self._resized(x, first, last, [-1])

    def _unflatten(self, x: Tensor, dim: int, sizes: Sequence[int]) -> str:
        return self._resized(x, dim, dim, sizes)

    def _view_as(self, x: Tensor, other: Tensor) -> str:
        return self._node("Reshape", self._name(x), self._node("Shape", self._name(other)))

    def _expand_as(self, x: Tensor, other: Tensor) -> str:
        return self._node("Expand", self._name(x), self._node("Shape", self._name(other)))

    def _zeros_like(self, x: Tensor) -> str:
        return self._node("ConstantOfShape", self._node("Shape", self._name(x)))


_RULES: dict[str, Callable[..., str]] = {
    **{name: getattr(Trace, f"_{name}") for name in ("linear", "dropout", "normalize", "layer_norm", "embedding")},
    **{name: getattr(Trace, f"_{name}") for name in ("clamp", "softmax", "sum", "amax", "any", "zeros_like")},
    **{name: getattr(Trace, f"_{name}") for name in ("cat", "stack", "index_select", "transpose")},
    **{name: getattr(Trace, f"_{name}") for name in ("flatten", "unflatten", "view_as", "expand_as")},
    "addmm_": Trace._addmm,
    "__eq__": Trace._equal,
    "__getitem__": Trace._getitem,
    "mT": Trace._transpose,
}
