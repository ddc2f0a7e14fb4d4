"""The papers' figures, as data URIs. None holds a user's text: labels go in the page's captions."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bitprint import stats
from bitprint.features import Description
from bitprint.images import encode_jpeg, fit_size, resize
from bitprint.markup import data_uri

DPI = 144  # sharp on a dense screen
PANEL = (3.6, 2.5)  # inches
THUMBNAIL_SIDE = 332
COLOURS = ("#1b6ca8", "#d1495b", "#66a182", "#edae49")
RING = (255, 0, 170)  # a colour that few pictures have


def keypoints(pixels: np.ndarray, description: Description) -> str:
    """The picture with a ring at each keypoint, larger for a larger patch."""
    canvas = resize(pixels, fit_size(pixels.shape[1::-1], THUMBNAIL_SIDE / max(pixels.shape[:2]))).copy()
    if description.points is not None:
        scale = canvas.shape[1] / (description.size or pixels.shape[1::-1])[0]
        sizes = np.zeros(len(description)) if description.scales is None else description.scales * scale
        for (x, y), size in zip((description.points * scale).tolist(), sizes.tolist(), strict=True):
            cv2.circle(canvas, (round(x), round(y)), max(2, round(size / 10)), RING, 1, cv2.LINE_AA)
    return data_uri("jpeg", encode_jpeg(canvas, 88))


def profile_bars(description: Description) -> str:
    """The column profile beside the sorted row profile."""
    figure = Figure((7.6, 1.7))
    figure.subplots_adjust(0.07, 0.27, 0.985, 0.93, wspace=0.2)
    columns, rows = figure.subplots(1, 2, width_ratios=(2, 1))
    for axes, values, across, up in (
        (columns, stats.column_profile(description), "bit", "column profile"),
        (rows, np.sort(stats.row_profile(description)), "descriptor, sorted", "row profile"),
    ):
        axes.stairs(values, fill=True, color=COLOURS[0])
        axes.set(xlim=(0, len(values)), ylim=(0, 1), yticks=(0, 0.5, 1))
        _dress(axes, across, up)
    return _png(figure)


def pyramid(description: Description) -> str:
    """Every level of the hierarchy, root on top, coloured by the share of ones and numbered where there is room."""
    figure = Figure((7.6, 2.9))
    figure.subplots_adjust(0.08, 0.16, 1.04, 0.97)
    axes, n = figure.subplots(), description.bit_count
    levels = stats.hierarchy(stats.column_counts(description))
    for height, (block, sums) in enumerate(levels.items()):
        edges = np.minimum(np.arange(len(sums) + 1) * block, n)
        shares = sums / np.diff(edges) / len(description)
        lines: dict[str, Any] = {"edgecolors": "white", "linewidth": 0.5 if len(sums) <= 64 else 0}
        mesh = axes.pcolormesh(
            edges, [height - 0.45, height + 0.45], shares[None], cmap="RdBu", vmin=0.2, vmax=0.8, **lines
        )
        for left, right, total in zip(edges, edges[1:], sums, strict=False) if len(sums) <= 16 else ():
            axes.text((left + right) / 2, height, f"{total:.0f}", ha="center", va="center", size=6)
    axes.set(yticks=range(len(levels)), yticklabels=list(levels), facecolor="#d9dde2")
    _dress(axes, "bit", "block size")
    bar = figure.colorbar(mesh, pad=0.02, extend="both")
    _dress(bar.ax, "", "share of ones")
    return _png(figure)


def curves(
    x: Sequence[float],
    lines: Mapping[str, Sequence[float | None]],
    across: str,
    up: str,
    top: float | None = None,
    mark: float | None = None,
) -> str:
    """Named lines over one axis, from 0 up to `top`, with a dotted rule at `mark`."""
    figure = Figure(PANEL)
    figure.subplots_adjust(0.16, 0.17, 0.97, 0.87)
    axes, order = figure.subplots(), np.argsort(x)
    many = len(lines) > len(COLOURS)
    colours = colormaps["viridis"](np.linspace(0, 0.92, len(lines))) if many else COLOURS
    for (name, values), colour in zip(lines.items(), colours, strict=False):
        y = np.array([math.nan if value is None else value for value in values])
        axes.plot(
            np.take(x, order), y[order], color=colour, label=name, marker="o" if len(x) < 20 else None, ms=2.5, lw=1.3
        )
    if mark is not None:
        axes.axhline(mark, color="#777", lw=0.8, ls=":")
    axes.set_ylim(0 if top is None else -0.03 * top, None if top is None else 1.03 * top)
    spacing = {"handlelength": 0.9, "handletextpad": 0.3, "columnspacing": 0.6, "borderaxespad": 0.1}
    axes.legend(ncols=len(lines), loc="lower right", bbox_to_anchor=(1, 1), frameon=False, fontsize=6.5, **spacing)
    _dress(axes, across, up)
    return _png(figure)


def _dress(axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(across, size=8, parse_math=False)
    axes.set_ylabel(up, size=8)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)


def _png(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI, metadata={"Software": None})
    return data_uri("png", buffer.getvalue())
