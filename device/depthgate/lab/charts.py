"""Draws error curves. Figures are made without pyplot, so no display is needed."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from depthgate.lab.metrics import Numbers, Roc

PERCENT = FuncFormatter(lambda share, _: np.format_float_positional(100 * share, 8, trim="-") + "%")
LINE_STYLES = ("-", "--", "-.", ":")  # curves differ without colour too
EDGE = 0.85  # a logarithmic axis begins this much under its floor


def save_curves(path: Path, cmcs: Mapping[str, Numbers], rocs: Mapping[str, Roc], title: str = "") -> None:
    """Named CMC and ROC curves side by side, in the format that the suffix names. Either may be empty."""
    figure = Figure(figsize=(5.5 * (bool(cmcs) + bool(rocs)), 4.2), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = iter(figure.subplots(1, bool(cmcs) + bool(rocs), squeeze=False)[0])
    if cmcs:
        draw_cmc(next(panels), cmcs)
    if rocs:
        draw_roc(next(panels), rocs)
    figure.savefig(path, dpi=130)


def draw_cmc(axes: Axes, curves: Mapping[str, Numbers]) -> None:
    for index, (name, shares) in enumerate(curves.items()):
        axes.plot(np.arange(1, len(shares) + 1), shares, _style(index), marker=".", label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    worst = min(0.95, *(float(shares[0]) for shares in curves.values()))
    axes.set_ylim(worst - 0.1 * (1 - worst), 1 + 0.04 * (1 - worst))
    _finish(axes, "CMC", "rank", "right person at this rank or better")


def draw_roc(axes: Axes, curves: Mapping[str, Roc]) -> None:
    floor = _floor([roc.false_accepts for roc in curves.values()])
    for index, (name, roc) in enumerate(curves.items()):
        axes.plot(np.maximum(roc.false_accepts, floor), 1 - roc.false_rejects, _style(index), label=name)
    _false_accepts_across(axes, floor)
    _finish(axes, "ROC", "false accepts (left edge: none)", "genuine accepted")


def draw_det(axes: Axes, curves: Mapping[str, Roc]) -> None:
    left = _floor([roc.false_accepts for roc in curves.values()])
    bottom = _floor([roc.false_rejects for roc in curves.values()])
    for index, (name, roc) in enumerate(curves.items()):
        across, up = np.maximum(roc.false_accepts, left), np.maximum(roc.false_rejects, bottom)
        axes.plot(across, up, _style(index), label=name)
    _false_accepts_across(axes, left)
    axes.set(yscale="log", ylim=(bottom * EDGE, 1))
    _finish(axes, "DET", "false accepts (left edge: none)", "false rejects (bottom edge: none)")


def _style(index: int) -> str:
    return LINE_STYLES[index % len(LINE_STYLES)]


def _floor(curves: list[Numbers]) -> float:
    """Where a logarithmic axis shows zero: under the least rate that the data can resolve."""
    return min(float(rates[rates > 0].min(initial=0.01)) for rates in curves) / 2


def _false_accepts_across(axes: Axes, floor: float) -> None:
    axes.set(xscale="log", xlim=(floor * EDGE, 1))
    axes.xaxis.set_major_locator(LogLocator(numticks=5))
    axes.xaxis.set_major_formatter(PERCENT)
    axes.xaxis.set_minor_formatter(NullFormatter())


def _finish(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.yaxis.set_major_formatter(PERCENT)
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(loc="upper right" if title == "DET" else "lower right")
