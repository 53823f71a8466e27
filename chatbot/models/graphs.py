"""Runs a trained module's method as one ONNX Runtime graph, traced from its torch code.

On one conversation torch spends longer calling its operators than running them, and holds Python's lock meanwhile.
"""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import is_dataclass, replace
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from chatbot.models.spans import Spans
from chatbot.models.tracing import Trace, UntraceableError

log = logging.getLogger(__name__)

Method = TypeVar("Method", bound=Callable[..., Any])

MOST_PADDED = 600  # tokens; on more, torch's LSTMs are quicker, since they need no padding


class _Current(threading.local):
    trace: Trace | None = None


CURRENT = _Current()
_GRAPHS: "WeakKeyDictionary[nn.Module, dict[str, _Graph]]" = WeakKeyDictionary()


def graphed(most_padded: int = MOST_PADDED) -> Callable[[Method], Method]:
    """For a method of tensors, arrays, `Spans` and dataclasses of those, which gives a tensor or a tuple of them.

    It must take the same path for all inputs, and read arrays only through `Spans`. Torch still runs it in training,
    on a GPU, on larger inputs, and if it cannot be traced.
    """

    def decorate(method: Any) -> Any:
        @wraps(method)
        def run(module: nn.Module, *arguments: Any) -> Any:
            if module.training:  # fused optimisers change weights without counting it
                _GRAPHS.pop(module, None)
            learning = module.training or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")
            if learning or CURRENT.trace or not _fit(arguments, most_padded):
                return method(module, *arguments)
            graphs = _GRAPHS.setdefault(module, {})
            if not ((graph := graphs.get(method.__name__)) and graph.suits(arguments)):
                graph = graphs[method.__name__] = _Graph(module, method, arguments)
            return graph.run(arguments) if graph.session else method(module, *arguments)

        return run

    return cast(Callable[[Method], Method], decorate)


def _fit(values: Iterable[Any], most_padded: int) -> bool:
    """Whether they are on the CPU, and small."""
    for value in values:
        if type(value) is Spans:
            if len(value) * value.longest > most_padded:
                return False
        elif isinstance(value, Tensor):
            if not value.is_cpu:
                return False
        elif hasattr(value, "__dataclass_fields__") and not _fit(vars(value).values(), most_padded):
            return False
    return True


class _Graph:
    """An input is named for the way to it from the arguments, as in "0.spans.ends"."""

    def __init__(self, module: nn.Module, method: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._weights = [each for each in (*module.parameters(), *module.buffers()) if not each.is_inference()]
        self._made_for, self.session = self._state(arguments), None
        trace = CURRENT.trace = Trace()
        try:
            with trace:
                outputs = method(module, *(_stand_in(trace, str(at), each) for at, each in enumerate(arguments)))
        except UntraceableError as error:
            log.debug("Torch runs %s, which uses %s.", method.__qualname__, error)
            return
        finally:
            CURRENT.trace = None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.enable_mem_pattern = False  # shapes seldom repeat
        self._single = isinstance(outputs, Tensor)
        model = trace.model([outputs] if self._single else outputs)
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        ways = [each.name.partition(".") for each in self.session.get_inputs()]
        self._inputs = [(at + dot + way, int(at), attrgetter(way) if way else None) for at, dot, way in ways]

    def suits(self, arguments: tuple[Any, ...]) -> bool:
        return self._state(arguments) == self._made_for

    def _state(self, arguments: tuple[Any, ...]) -> list[int]:
        """A graph has a copy of the weights, and takes any sizes but only one number of axes."""
        return [each._version for each in self._weights] + [getattr(each, "ndim", 0) for each in arguments]

    def run(self, arguments: tuple[Any, ...]) -> Any:
        inputs = {}
        for name, at, get in self._inputs:
            value = get(arguments[at]) if get else arguments[at]
            inputs[name] = value if type(value) is np.ndarray else value.numpy(force=True)
        outputs = tuple(map(torch.from_numpy, cast(Any, self.session).run(None, inputs)))
        return outputs[0] if self._single else outputs


def _stand_in(trace: Trace, name: str, value: Any) -> Any:
    if isinstance(value, Tensor | np.ndarray):
        return trace.input(name, torch.as_tensor(value))
    if isinstance(value, Spans):
        return _TracedSpans(trace, name, value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{key: _stand_in(trace, f"{name}.{key}", each) for key, each in vars(value).items()})
    if value is not None:
        raise UntraceableError(type(value).__name__)
    return None


class _TracedSpans:
    """Stands in for `Spans`. Each of its arrays becomes an input when it is first read."""

    softmax, dropout = Spans.softmax, Spans.dropout

    def __init__(self, trace: Trace, name: str, spans: Spans) -> None:
        self._trace, self._name, self._spans = trace, name, spans

    def __getattr__(self, key: str) -> Any:
        setattr(self, key, _stand_in(self._trace, f"{self._name}.{key}", getattr(self._spans, key)))
        return getattr(self, key)

    def tensor(self, array: Tensor) -> Tensor:
        return array

    def take(self, values: Tensor, rows: Tensor) -> Tensor:
        return values[rows]

    def pool(self, values: Tensor, mode: str) -> Tensor:
        padded = values[self.rows]
        if mode == "max":
            return padded.amax(1)
        total = (padded * self.real[..., None]).sum(1)
        return total / self.lengths[:, None] if mode == "mean" else total
