"""The training loop and the ONNX export that every network shares."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

log = logging.getLogger(__name__)
CHECKPOINT_STEPS = 250


def convolution(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    """Its batch normalisation folds into the convolution on export."""
    layer = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def run(network: nn.Module, batch: Tensor) -> Tensor:
    """In bfloat16, which is several times faster on recent processors."""
    with torch.autocast("cpu", torch.bfloat16):
        return network(batch.contiguous(memory_format=torch.channels_last)).float()


def fit(
    network: nn.Module, loss: Callable[[], Tensor], steps: int, checkpoint: Path, rate: float = 0.01
) -> None:
    """Resumes from the checkpoint if there is one. Muon for inner weights, AdamW for the rest."""
    network.to(memory_format=torch.channels_last).train()
    inner = [weight for weight in network.parameters() if weight.ndim > 1][1:-1]
    rest = [weight for weight in network.parameters() if all(weight is not other for other in inner)]
    # Muon takes matrices, so it gets a flat view of each kernel's own memory.
    matrices = [_flat(weight.data) for weight in inner]
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, weight_decay=0.01),
    ]
    done, total = 0, 0.0
    if checkpoint.exists():
        done, weights, states = torch.load(checkpoint)
        network.load_state_dict(weights)
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
    for step in range(done + 1, steps + 1):
        network.zero_grad()
        (value := loss()).backward()
        for matrix, weight in zip(matrices, inner, strict=True):
            matrix.grad = _flat(weight.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / 50, 1.01 - step / steps)
            optimiser.step()
        total += value.item()
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            log.info("%s: step %d of %d, loss %.4f", checkpoint.stem, step, steps, total / (step - done))
            done, total = step, 0.0
            torch.save(
                (step, network.state_dict(), [o.state_dict() for o in optimisers]),
                checkpoint.with_suffix(".new"),
            )
            checkpoint.with_suffix(".new").replace(checkpoint)
    network.eval()


def _flat(weight: Tensor) -> Tensor:
    return weight.movedim(1, -1).view(len(weight), -1)


def export(network: nn.Module, example: Tensor, path: Path, free_axes: tuple[int, ...] = (0,)) -> None:
    axes = {"input": {axis: f"size{axis}" for axis in free_axes}}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network.eval(),
            (example,),
            path,
            input_names=["input"],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
