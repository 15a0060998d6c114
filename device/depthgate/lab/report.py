"""An evaluation as one HTML page that needs no other file. It holds figures and names, but no face."""

import base64
import io
from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from depthgate.lab import charts
from depthgate.lab.breakdown import bands, by_person
from depthgate.lab.evaluation import Comparisons, Evaluation
from depthgate.lab.metrics import Numbers, cmc
from depthgate.lab.summary import Summary
from depthgate.lab.tables import BOUNDS_NOTE, door_tables, method_tables, percent, span
from depthgate.lab.trials import Case

if TYPE_CHECKING:
    from depthgate.lab.method_evaluation import MethodEvaluation

LAST_RANK = 10
MOST_ROWS = 100  # of people, and of mistakes


def door_report(evaluation: Evaluation, summary: Summary) -> str:
    comparisons = {
        "single frames": evaluation.frame_comparisons(usable_only=True),
        "visits": evaluation.visit_comparisons(Case.ALONE),
    }
    ranks = np.array([frame.rank for frame in evaluation.frames])
    ranked = {"usable frames": ranks[np.isfinite(ranks)], "unusable as misses": ranks}
    return _page(
        summary=summary,
        tables=door_tables(summary),
        curves=_curves(comparisons, ranked, len(evaluation.enrolled), threshold=True),
        histograms=_histograms(comparisons, threshold=True),
        bands=bands(evaluation),
        people=by_person(evaluation),
    )


def method_report(evaluation: "MethodEvaluation") -> str:
    comparisons, summary = {"visits": evaluation.comparisons}, evaluation.summary
    return _page(
        summary=summary,
        tables=method_tables(summary),
        curves=_curves(comparisons, {"visits": evaluation.ranks}, summary.people, threshold=False),
        histograms=_histograms(comparisons, threshold=False),
    )


def _page(**parts: object) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(percent=percent, span=span)
    template = environment.from_string((files("depthgate.lab") / "report.html").read_text(encoding="utf-8"))
    return template.render(bounds_note=BOUNDS_NOTE, most_rows=MOST_ROWS, **parts)


def _curves(
    comparisons: Mapping[str, Comparisons], ranks: Mapping[str, Numbers], people: int, *, threshold: bool
) -> dict[str, str]:
    """Pictures by their descriptions."""
    pictures = {}
    if rocs := {name: each.roc for name, each in comparisons.items() if each.roc}:
        roc_axes, det_axes = _axes(), _axes()
        charts.draw_roc(roc_axes, rocs)
        charts.draw_det(det_axes, rocs)
        if threshold:
            _mark_threshold(det_axes, [comparisons[name] for name in rocs])
        pictures["ROC curve: genuine accepted against false accepts"] = _embedded(roc_axes)
        pictures["DET curve: false rejects against false accepts"] = _embedded(det_axes)
    if shares := {name: cmc(each, min(LAST_RANK, people)) for name, each in ranks.items() if len(each)}:
        charts.draw_cmc(axes := _axes(), shares)
        pictures["CMC curve: how often the right person is among the best ranks"] = _embedded(axes)
    return pictures


def _mark_threshold(axes: Axes, comparisons: list[Comparisons]) -> None:
    across = [np.average(each.impostor > 0, weights=each.weights) for each in comparisons]
    up = [np.mean(each.genuine <= 0) for each in comparisons]
    left, bottom = (limits[0] / charts.EDGE for limits in (axes.get_xlim(), axes.get_ylim()))
    axes.plot(np.maximum(across, left), np.maximum(up, bottom), "ko", label="at the door's threshold")
    axes.legend(loc="upper right")


def _histograms(comparisons: Mapping[str, Comparisons], *, threshold: bool) -> dict[str, str]:
    pictures = {}
    for name, each in comparisons.items():
        scores = np.concatenate([each.genuine, each.impostor])
        if not np.isfinite(scores).any():
            continue
        axes, edges = _axes(), np.histogram_bin_edges(scores[np.isfinite(scores)], 40).tolist()
        kinds = {
            "impostor": (each.impostor, each.weights),
            "genuine": (each.genuine, np.ones(len(each.genuine))),
        }
        for (kind, (values, weights)), colour, hatch in zip(
            kinds.items(), ("C3", "C0"), ("///", ""), strict=True
        ):
            counts, _ = np.histogram(values, edges, weights=weights)
            axes.stairs(counts, edges, fill=True, alpha=0.55, facecolor=colour, hatch=hatch, label=kind)
        if threshold:
            axes.axvline(0, color="black", linestyle="--", label="threshold")
        axes.set(title=f"Scores of {name}", xlabel="score", ylabel="pairs", yscale="log")
        axes.set_ylim(0.6, axes.get_ylim()[1] * 3)
        axes.legend(loc="upper center", ncols=3, columnspacing=1, framealpha=1)
        pictures[f"Histogram of genuine and impostor scores of {name}"] = _embedded(axes)
    return pictures


def _axes() -> Axes:
    return Figure(figsize=(4.8, 3.7), layout="constrained").add_subplot()


def _embedded(axes: Axes) -> str:
    figure, svg = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
