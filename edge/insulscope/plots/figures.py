"""Plots for pages, drawn with no display and embedded as data URIs."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import cycler, rc_context  # type: ignore[attr-defined]
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9")
BLUE, RED, GREEN = COLOURS[:3]
GREY = "#7b8591"
DOTS_PER_INCH = 130


@contextmanager
def drawing(width_in: float, height_in: float) -> Iterator[Figure]:
    """Yield a figure in the pages' style. Call `data_uri` before leaving."""
    with rc_context(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "font.size": 9,
            "legend.frameon": False,
            # Users' labels stay text, even with dollar signs in them.
            "text.parse_math": False,
        }
    ):
        yield Figure((width_in, height_in), layout="constrained")


def data_uri(figure: Figure) -> str:
    """Return the figure as a PNG for an img's src."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=DOTS_PER_INCH, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode("ascii")
