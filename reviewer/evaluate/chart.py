"""A measurement as a chart: a panel for each model, a row for each figure."""

from __future__ import annotations

import io
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from reviewer.errors import UsageError
from reviewer.evaluate.render import shortfall
from reviewer.evaluate.results import Column, Measurement
from reviewer.util.files import write_whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUFFIXES = (".png", ".svg", ".pdf")
# Different shapes, and colours that are safe for red-green colour blindness.
_STYLES = {"plain": ("#d55e00", "o"), "demur": ("#0072b2", "s"), None: ("#0072b2", "s")}


def require_chart(path: Path) -> None:
    """Refuse now what could not be drawn once the calls have been paid for."""
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"cannot draw {path.name}", f"a name that ends in {', '.join(_SUFFIXES)}")
    if not path.parent.is_dir():
        raise UsageError(f"the folder {path.parent} does not exist", "create it first")
    try:
        import matplotlib.figure  # noqa: F401
    except ImportError:
        raise UsageError(
            "--plot needs matplotlib", "pip install matplotlib, beside Demur"
        ) from None


def draw(measurement: Measurement, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    models = [list(group) for _, group in groupby(measurement.columns, key=lambda c: c.model)]
    figures = measurement.columns[0].figures.values()
    size = 3.2 + 4.8 * len(models), 1.9 + 0.4 * len(figures)
    chart = Figure(figsize=size, layout="constrained")
    panels = chart.subplots(1, len(models), sharex=True, sharey=True, squeeze=False)[0]
    for axes, columns in zip(panels, models, strict=True):
        _panel(axes, columns)
    panels[0].set_yticks(range(len(figures)), [figure.label for figure in figures])
    panels[0].set_ylim(len(figures) - 0.5, -0.5)
    lows = [f.estimate.low for c in measurement.columns for f in c.figures.values() if f.estimate]
    panels[0].set_xlim(min([0, *lows]) - 0.04, 1.04)
    incomplete = "" if measurement.whole else f"\nIncomplete: {shortfall(measurement)}"
    title = f"review {measurement.command}: {measurement.sample}{incomplete}"
    chart.suptitle(title, parse_math=False)
    if len(models[0]) > 1:
        keys = [
            Line2D([], [], color=_STYLES[c.arm][0], marker=_STYLES[c.arm][1], label=c.title)
            for c in models[0]
        ]
        colour, marker = _STYLES["demur"]
        label = "by construction, not measured"
        keys.append(Line2D([], [], color=colour, marker=marker, mfc="white", ls=":", label=label))
        chart.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    chart.savefig(picture := io.BytesIO(), dpi=130, format=path.suffix[1:] or "png")
    write_whole(path, picture.getvalue())


def _panel(axes: Axes, columns: list[Column]) -> None:
    axes.set_title(columns[0].model, parse_math=False)
    axes.set_xlabel("estimate and 95% interval")
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.grid(axis="x", color="0.88")
    axes.tick_params(axis="y", length=0)
    for row in range(0, len(columns[0].figures), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
    for index, column in enumerate(columns):
        colour, marker = _STYLES[column.arm]
        for row, figure in enumerate(column.figures.values()):
            y, fixed = row + 0.4 * (index - (len(columns) - 1) / 2), figure.by_construction
            if estimate := figure.estimate:
                axes.plot([estimate.low, estimate.high], [y, y], ":" if fixed else "-", c=colour)
                axes.plot(estimate.value, y, marker, c=colour, mfc="white" if fixed else colour)
            else:
                axes.text(
                    0.02, y, "nothing to count", c=colour, va="center", size=8, style="italic"
                )
