"""Static int8 quantization."""

from collections.abc import Iterator
from pathlib import Path

from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from depthgate.frame import Floats


class _Examples(CalibrationDataReader):
    def __init__(self, batches: Iterator[Floats]) -> None:
        self._batches = batches

    def get_next(self) -> dict[str, Floats] | None:
        return next(({"input": batch} for batch in self._batches), None)


def quantize(float_model: Path, int8_model: Path, batches: Iterator[Floats]) -> None:
    quantize_static(
        float_model,
        int8_model,
        _Examples(batches),
        quant_format=QuantFormat.QOperator,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,  # without VNNI, x86 saturates sums of full 8-bit products
    )
