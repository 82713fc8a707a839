"""Pictures, as data URIs. They hold no text: the page sets that, so it stays legible at any width."""

import base64
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from rxlearn.dsp.arrays import Reals

# Nearly one hue, so that the families' colours stand out against it.
SHADES = ("#070c18", "#11234a", "#1d4e82", "#3a8bab", "#93cfcb", "#fbfbe6")
LINE_COLOURS = (
    *("#66d4ff", "#ffc857", "#ff8fb1", "#6fe3a1", "#c3a2ff", "#f1e7d0"),
    *("#ff7b4f", "#d6ee63", "#5b8cff", "#e05cd8", "#2fb5a8", "#aab4c3"),
)
_DPI = 200


def _uri(kind: str, image: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image.getvalue()).decode()}"


def _png(size: tuple[float, float], *artists: Artist) -> str:
    """`artists` drawn in the unit square. Axes would cost ten times the drawing."""
    figure = Figure(size, _DPI, frameon=False, layout=None)
    for artist in artists:
        figure.add_artist(artist)
    image = io.BytesIO()
    FigureCanvasAgg(figure).print_png(image)  # type: ignore[no-untyped-call]
    return _uri("png", image)


def heat(levels: Reals) -> str:
    """`levels` (y, x) from 0 to 1, with the first row at the bottom."""
    image, shades = io.BytesIO(), LinearSegmentedColormap.from_list("heat", SHADES)
    quality = {"quality": 88, "subsampling": 0}
    imsave(image, levels, vmin=0, vmax=1, cmap=shades, origin="lower", format="jpeg", pil_kwargs=quality)
    return _uri("jpeg", image)


def _line(x: Reals, y: Reals, colour: str, filled: bool) -> Iterator[Artist]:
    yield Line2D(x, y, color=colour, linewidth=0.8, linestyle="-", marker="none")
    if filled:
        outline = np.column_stack([np.r_[x[0], x, x[-1]], np.r_[0, y, 0]])
        yield Polygon(outline, facecolor=colour, alpha=0.16, linewidth=0)


def curve(x: Reals, y: Reals, colour: str, *, filled: bool = False) -> str:
    """A line through points of the unit square."""
    return _png((3.6, 2), *_line(x, y, colour, filled))


def curves(
    x: Reals, lines: Iterable[tuple[Reals, str]], size: tuple[float, float], *, filled: bool = False
) -> str:
    """A `curve` for each (y, colour) of `lines`, the last on top, in a picture of `size` inches."""
    return _png(size, *(artist for y, colour in lines for artist in _line(x, y, colour, filled)))


class Band(NamedTuple):
    """A line, and the edges of its uncertainty, which may be empty."""

    x: Reals
    y: Reals
    low: Reals
    high: Reals
    colour: str


def bands(lines: Iterable[Band], diagonal: bool, joined: bool = True) -> str:
    """Marked lines through the unit square, the last on top."""
    artists: list[Artist] = [
        Line2D([0, 1], [0, 1], color="#c5cede", linewidth=0.4, linestyle="--")
    ] * diagonal
    for x, y, low, high, colour in lines:
        if len(low):
            outline = np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]])
            artists.append(Polygon(outline, facecolor=colour, alpha=0.16, linewidth=0))
        artists.append(Line2D(x, y, color=colour, linewidth=0.8 * joined, marker="o", markersize=2.2, mew=0))
    return _png((3.6, 2.4), *artists)


def dots(x: Reals, y: Reals, colour: str) -> str:
    """Points of the unit square, fainter when there are many, so that their density shows."""
    alpha = float(np.clip(500 / len(x), 0.4, 0.9))
    points = Line2D(x, y, color=colour, alpha=alpha, linestyle="none", marker="o", markersize=1.7, mew=0)
    return _png((2, 2), points)
