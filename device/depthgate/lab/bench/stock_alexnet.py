"""The standard AlexNet (torchvision's layout) up to f7, with random weights: they do not change its speed."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from depthgate.face.views import TURNS_DEG
from depthgate.frame import Floats

SIDE_PX = 224
BATCH_SHAPE = (len(TURNS_DEG), 3, SIDE_PX, SIDE_PX)
# Filters, kernel, stride, padding, and whether a pooling follows.
CONVOLUTIONS = (
    (64, 11, 4, 2, True),
    (192, 5, 1, 2, True),
    (384, 3, 1, 1, False),
    (256, 3, 1, 1, False),
    (256, 3, 1, 1, True),
)
POOLED, F6_F7 = 256 * 6 * 6, 4096


def example_batch() -> Floats:
    return np.random.default_rng(0).random(BATCH_SHAPE, np.float32)


def write_float(path: Path) -> None:
    rng = np.random.default_rng(0)
    graph = helper.make_graph([], "alexnet", [_tensor("layer0", BATCH_SHAPE)], [])

    def add(operator: str, shape: tuple[int, ...] = (), **attributes: object) -> None:
        inputs, output = [f"layer{len(graph.node)}"], f"layer{len(graph.node) + 1}"
        for name, size in {"weights": shape, "bias": shape[:1]}.items() if shape else ():
            values = (rng.random(size, np.float32) - 0.5) * float(np.sqrt(24 / np.prod(shape[1:])))
            graph.initializer.append(numpy_helper.from_array(values, f"{output}_{name}"))
            inputs.append(f"{output}_{name}")
        graph.node.append(helper.make_node(operator, inputs, [output], output, **attributes))  # type: ignore[arg-type, unused-ignore]

    channels = BATCH_SHAPE[1]
    for filters, kernel, stride, padding, pooled in CONVOLUTIONS:
        add("Conv", (filters, channels, kernel, kernel), strides=[stride] * 2, pads=[padding] * 4)
        add("Relu")
        if pooled:
            add("MaxPool", kernel_shape=[3, 3], strides=[2, 2])
        channels = filters
    add("Flatten")
    for width in (POOLED, F6_F7):
        add("Gemm", (F6_F7, width), transB=1)
        add("Relu")
    graph.output.append(_tensor(f"layer{len(graph.node)}", (BATCH_SHAPE[0], F6_F7)))
    onnx.save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def write_int8(float_model: Path, path: Path) -> None:
    """By onnxruntime's static quantizer, in the form that the shipped network has."""
    batches = iter([{"layer0": example_batch()}])

    class Examples(CalibrationDataReader):  # type: ignore[misc, unused-ignore]
        def get_next(self) -> dict[str, Floats] | None:
            return next(batches, None)

    quantize_static(
        float_model,
        path,
        Examples(),
        quant_format=QuantFormat.QOperator,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
    )


def _tensor(name: str, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
