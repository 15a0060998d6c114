"""`make train` and `make figures`. Each step keeps its work in the build folder, so a run resumes."""

import logging
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch

from depthgate.decision.judge import Judge
from depthgate.face.mean_face import MeanFace
from depthgate.face.reader import FaceReader
from depthgate.face.shipped import WEIGHTS
from depthgate.face.views import VIEW_SHAPE, Views
from depthgate.lab.parallel import parallel_map
from simulator.heads import Heads
from training import face_data, finder_data
from training.alexnet import train_alexnet
from training.batches import Batches
from training.demo import render_demo
from training.figures import figures
from training.finder import train_close_up, train_survey
from training.judge import fit_judge
from training.mean_face import make_mean_face
from training.quantize import quantize
from training.spoof import render_attacks, train_spoof
from training.trials import Studio, embedded_groups

SIZES = {
    "scene_shards": 48,
    "face_shards": 74,
    "attacks": 8000,
    "survey_steps": 8000,
    "close_up_steps": 12_000,
    "spoof_steps": 2000,
    "alexnet_steps": 23_000,
    "threshold_groups": 100,
}


def _shards(render: Callable[[int, Path], None], count: int, pattern: Path) -> list[Path]:
    pattern.parent.mkdir(exist_ok=True)
    paths = [pattern.with_stem(f"{seed:03}") for seed in range(count)]

    def render_whole(seed: int) -> None:
        unfinished = paths[seed].with_stem(f"unfinished-{seed}")
        render(seed, unfinished)
        unfinished.replace(paths[seed])

    list(
        parallel_map(
            render_whole, [n for n, path in enumerate(paths) if not path.exists()], pattern.parent.name
        )
    )
    return paths


def train(heads: Heads, build: Path, sizes: dict[str, int]) -> Path:
    """Returns the folder of new weights."""
    weights = build / "weights"
    weights.mkdir(parents=True, exist_ok=True)
    make_mean_face(heads, weights)
    mean = MeanFace.load(weights)
    scenes = _shards(partial(finder_data.render_shard, heads), sizes["scene_shards"], build / "scenes/n.npz")
    faces = _shards(partial(face_data.render_shard, heads, mean), sizes["face_shards"], build / "faces/n.npy")
    [attacks] = _shards(partial(render_attacks, heads, mean, sizes["attacks"]), 1, build / "attacks/n.npy")

    torch.manual_seed(0)
    train_survey(scenes, sizes["survey_steps"], build, weights)
    train_close_up(scenes, sizes["close_up_steps"], build, weights)
    train_spoof(faces, attacks, sizes["spoof_steps"], build, weights)
    train_alexnet(faces, sizes["alexnet_steps"], build, weights)
    batches = Batches(faces, mean, Views(mean), np.random.default_rng(12))
    examples = (batches.draw().reshape(-1, *VIEW_SHAPE) for _ in range(8))
    quantize(build / "alexnet_float.onnx", weights / "alexnet.onnx", examples)

    studio = Studio(heads, FaceReader(weights))
    fit_judge(
        embedded_groups(studio.reader, studio.narrow, 0, sizes["threshold_groups"], build / "trials"), weights
    )
    return weights


@click.command()
@click.argument("head_model", type=click.Path(exists=True, path_type=Path))
@click.argument("job", type=click.Choice(["train", "figures", "demo"]))
@click.option("--build", type=Path, default=Path("build/training"), show_default=True)
def main(head_model: Path, job: str, build: Path) -> None:
    """Trains and replaces the shipped weights, measures them, or renders the demo recordings."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    heads = Heads(head_model)
    if job == "train":
        shutil.copytree(train(heads, build, SIZES), WEIGHTS, dirs_exist_ok=True)
    elif job == "demo":
        render_demo(heads, WEIGHTS.parent / "demo")
    else:
        for line in figures(Studio(heads, FaceReader()), Judge.shipped(), build):
            click.echo(line)


if __name__ == "__main__":
    main()
