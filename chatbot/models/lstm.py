"""An LSTM that ONNX Runtime runs once it is trained. On one message, torch spends most of a call arranging weights."""

from typing import Self

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn


class LSTM(nn.LSTM):
    """One layer, with time first."""

    def __init__(self, width: int, units: int, *, bidirectional: bool = False) -> None:
        super().__init__(width, units, bidirectional=bidirectional)
        self._session: onnxruntime.InferenceSession | None = None
        self.register_load_state_dict_post_hook(lambda module, _: setattr(module, "_session", None))

    def train(self, mode: bool = True) -> Self:
        self._session = None  # it has a copy of the weights
        return super().train(mode)

    def serves(self, inputs: Tensor) -> bool:
        """Whether `run` can stand in for torch."""
        return inputs.is_cpu and not (self.training or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))

    def run(self, padded: Tensor, lengths: np.ndarray) -> Tensor:
        """[steps, sequences, width] → [steps, sequences, directions × units]"""
        session = self._session = self._session or self._open()
        states = session.run(None, {"inputs": padded.numpy(), "lengths": lengths.astype(np.int32)})[0]
        return torch.from_numpy(states.swapaxes(1, 2).reshape(*padded.shape[:2], -1))

    def _open(self) -> onnxruntime.InferenceSession:
        from onnx import TensorProto, helper, numpy_helper

        def gates(name: str) -> np.ndarray:  # torch's order is input, forget, cell, output; ONNX has output second
            both = [getattr(self, name + suffix) for suffix in ("", "_reverse")[: 1 + self.bidirectional]]
            return torch.stack(both).detach().unflatten(1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2).numpy()

        biases = np.concatenate([gates("bias_ih_l0"), gates("bias_hh_l0")], 1)
        weights = {"input": gates("weight_ih_l0"), "recurrent": gates("weight_hh_l0"), "bias": biases}
        direction = "bidirectional" if self.bidirectional else "forward"
        inputs = {"inputs": TensorProto.FLOAT, "lengths": TensorProto.INT32}
        node = helper.make_node(
            "LSTM", ["inputs", *weights, "lengths"], ["states"], hidden_size=self.hidden_size, direction=direction
        )
        graph = helper.make_graph(
            [node],
            "lstm",
            [helper.make_tensor_value_info(name, type_, None) for name, type_ in inputs.items()],
            [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(values, name) for name, values in weights.items()],
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 14)])
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
