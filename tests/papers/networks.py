"""Small ONNX networks that stand in for the shipped one."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save


def pooling_network(path, shape, pool=8):
    """Its features are the picture itself, reduced; a picture with its channels last is turned first."""
    order = [0, 3, 1, 2] if len(shape) == 4 and shape[-1] in (1, 3) else list(range(len(shape)))
    nodes = [
        helper.make_node("Transpose", ["picture"], ["turned"], perm=order),
        helper.make_node(
            "AveragePool",
            ["turned"],
            ["f7"],
            kernel_shape=[pool] * (len(shape) - 2),
            strides=[pool] * (len(shape) - 2),
        ),
    ]
    return _saved(path, shape, nodes, [])


def constant_network(path, value):
    nodes = [
        helper.make_node("Mul", ["picture", "zero"], ["blank"]),
        helper.make_node("Add", ["blank", "value"], ["f7"]),
    ]
    constants = [numpy_helper.from_array(np.float32(x), name) for name, x in (("zero", 0), ("value", value))]
    return _saved(path, [1, 1, 8, 8], nodes, constants)


def _saved(path, shape, nodes, constants):
    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, shape)
    f7 = helper.make_tensor_value_info("f7", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "stand-in", [picture], [f7], constants)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path
