"""The look that all figures share, and how they become images."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator
from PIL import Image

from halfmax.arrays import Floats

WIDTH = 8.4
_PAGE_DPI = 170
BLUE, GREY, PALE, ORANGE, RED, INK = "#0b6aa2", "#6b7280", "#d5dae0", "#d55e00", "#b42318", "#1f2933"
MAKER = "made by halfmax"
# Okabe and Ito's colours, which the colour-blind can tell apart, as they can viridis.
MODEL_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000")
_STYLE: Any = {
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    # A given place saves measuring every tick label to find one.
    "axes.titley": 1.0,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.hashsalt": "halfmax",
    # Text stays text, so that it can be searched, and edited for a paper.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    # A dollar sign in a curve's name is not mathematics.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
}


def styled[**P, R](draw: Callable[P, R]) -> Callable[P, R]:
    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with mpl.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return in_style


class StyledFigure(Figure):
    """Ticks are made as a figure is saved, so the style must hold then too. It shows in Jupyter without pyplot."""

    # Whether it has so many marks that pixels are smaller than vectors.
    is_dense = False
    savefig = styled(Figure.savefig)

    def _repr_png_(self) -> bytes:
        return as_image(self, "png", dpi=100)


def new_figure(width: float, height: float, **options: Any) -> StyledFigure:
    return StyledFigure((width, height), **options)


def grid(
    count: int,
    columns: int,
    height: float,
    *,
    margins: tuple[float, ...] = (0.8, 0.2, 0.55, 0.15),
    gap: float = 0.6,
    across: float | None = None,
) -> tuple[StyledFigure, list[Axes]]:
    """Panels in rows. `margins` are left, right, below and above, in inches, as are a panel's `height` and the `gap`.

    `across` is the gap between columns, if that differs. Fixed places draw in half a layout engine's time.
    """
    rows, (left, right, below, above) = -(-count // columns), margins
    across = gap if across is None else across
    whole = below + above + rows * height + (rows - 1) * gap
    figure, width = new_figure(WIDTH, whole), (WIDTH - left - right - (columns - 1) * across) / columns
    corners = (
        (left + index % columns * (width + across), whole - above - height - index // columns * (height + gap))
        for index in range(count)
    )
    return figure, [figure.add_axes((x / WIDTH, y / whole, width / WIDTH, height / whole)) for x, y in corners]


def key_above(figure: Figure, entries: dict[str, Any]) -> None:
    figure.legend(
        entries.values(), entries, loc="upper right", ncols=len(entries), borderaxespad=0.1, columnspacing=1.4
    )


def curve_colours(count: int) -> Any:
    return mpl.colormaps["viridis"](np.linspace(0, 0.85, count)) if count > 1 else [BLUE]


def logarithmic_x(axes: Axes, values: Floats) -> None:
    if values.min() > 0:
        axes.set_xscale("log")
    else:
        threshold = 10 ** np.floor(np.log10(values[values > 0].min()))
        axes.set_xscale("symlog", linthresh=threshold, linscale=0.4)
        axes.set_xlim(-0.3 * threshold, 1.4 * values.max())
    plain_ticks(axes.xaxis)


def logarithmic_if_wide(axes: Axes, values: Floats) -> None:
    if values.min() >= 0 and values.any() and values.max() > 30 * values[values > 0].min():
        logarithmic_x(axes, values)


def plain_ticks(axis: Any) -> None:
    """On a log scale, numbers and not powers of ten."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def as_image(figure: Figure, kind: str = "svg", dpi: int = 160) -> bytes:
    """Marked as ours, and without a date, so that the same figure gives the same bytes."""
    marks = {"svg": {"Creator": MAKER, "Date": None}, "pdf": {"Creator": MAKER, "CreationDate": None}}
    marks["png"] = {"Software": MAKER}
    buffer = io.BytesIO()
    # A glyph that the font lacks is drawn as a box, which is all that the warning would say.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=marks.get(kind))
    return buffer.getvalue()


def as_small_png(figure: Figure) -> bytes:
    """In 256 colours, which takes a quarter of the bytes."""
    size, buffer = tuple((figure.get_size_inches() * _PAGE_DPI).astype(int)), io.BytesIO()
    pixels = Image.frombuffer("RGBA", size, as_image(figure, "rgba", _PAGE_DPI)).convert("RGB")
    # The fast way to choose them leaves the paper a shade off white.
    small = pixels.quantize(method=Image.Quantize.FASTOCTREE)
    small.putpalette([255 if each > 250 else each for each in small.getpalette() or []])
    small.save(buffer, "png")
    return buffer.getvalue()
