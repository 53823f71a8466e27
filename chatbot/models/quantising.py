"""Rewrites a transformer's ONNX graph so that its products with weights run in int8.

ONNX Runtime's own quantiser gives a whole input one scale, which a few huge activations spoil, and which makes a
message depend on its batch. Here each token has its own scale, as each column of a weight matrix has.
"""

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

_RUNTIME = "com.microsoft"
_TOP = 127
_CONSTANTS = {"last_axis": np.array([-1], np.int64), "step": np.float32(1 / _TOP), "middle": np.uint8(128)}


def quantise(model: ModelProto) -> ModelProto:
    graph = model.graph
    stored = {each.name: each for each in graph.initializer}
    nodes, made = list[NodeProto](), dict(_CONSTANTS)
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in stored or len(stored[node.input[1]].dims) != 2:
            nodes.append(node)
            continue
        weights, product = numpy_helper.to_array(stored[node.input[1]]), node.output[0]
        steps = np.maximum(np.abs(weights).max(0), 1e-9) / _TOP
        made |= {f"{product}.weights": np.rint(weights / steps).astype(np.int8), f"{product}.steps": steps}
        nodes += _product(node.input[0], product)
    used = {name for node in nodes for name in node.input}
    tensors = [each for name, each in stored.items() if name in used]
    tensors += [numpy_helper.from_array(np.asarray(values), name) for name, values in made.items()]
    return helper.make_model(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors),
        opset_imports=[*model.opset_import, helper.make_opsetid(_RUNTIME, 1)],
        ir_version=model.ir_version,
    )


def _product(x: str, y: str) -> list[NodeProto]:
    """y = x @ weights. Where several products share their x, ONNX Runtime merges the steps that round it."""
    operands = [f"{y}.rounded", f"{y}.weights", "step", f"{y}.steps", "middle"]
    return [
        helper.make_node("Abs", [x], [f"{y}.sizes"]),
        helper.make_node("ReduceMax", [f"{y}.sizes", "last_axis"], [f"{y}.scale"]),  # [messages, tokens, 1]
        helper.make_node("Div", [x, f"{y}.scale"], [f"{y}.unit"]),
        helper.make_node("QuantizeLinear", [f"{y}.unit", "step", "middle"], [f"{y}.rounded"]),
        helper.make_node("MatMulIntegerToFloat", operands, [f"{y}.unscaled"], domain=_RUNTIME),
        helper.make_node("Mul", [f"{y}.unscaled", f"{y}.scale"], [y]),
    ]
