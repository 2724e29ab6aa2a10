"""Lays assets out on a sketch map, which needs no map server."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from insulscope.store.records import Asset

WIDTH, HEIGHT = 1000, 220
_MARGIN = 24
_METRES_PER_DEGREE = 111_200
_LEAST_SPAN_M = 100
# Marks nearer than this would hide each other, so only the most urgent is drawn.
_CELL = 9


@dataclass(frozen=True)
class Sketch:
    """Marks in drawing order, as x, y and the asset's index; and a scale bar."""

    marks: list[tuple[int, int, int]]
    bar_length: int
    bar_m: int


def sketch(assets: Sequence[Asset]) -> Sketch | None:
    """Lay out assets, given the most urgent first. None unless two locations are known."""
    places = {
        index: (asset.longitude, asset.latitude)
        for index, asset in enumerate(assets)
        if asset.latitude is not None and asset.longitude is not None
    }
    if len(set(places.values())) < 2:
        return None
    first_east, first_north = next(iter(places.values()))
    narrowing = math.cos(math.radians(first_north))
    # Counted from the first, so that a line may cross the date line.
    east = [((x - first_east + 180) % 360 - 180) * narrowing for x, _ in places.values()]
    north = [y for _, y in places.values()]
    scale = min(
        (size - 2 * _MARGIN) / max(max(values) - min(values), _LEAST_SPAN_M / _METRES_PER_DEGREE)
        for size, values in ((WIDTH, east), (HEIGHT, north))
    )
    middle_east, middle_north = ((max(values) + min(values)) / 2 for values in (east, north))
    cells: dict[tuple[int, int], tuple[int, int, int]] = {}
    for index, x, y in zip(places, east, north, strict=True):
        across = round(WIDTH / 2 + (x - middle_east) * scale)
        down = round(HEIGHT / 2 - (y - middle_north) * scale)
        cells.setdefault((across // _CELL, down // _CELL), (across, down, index))
    bar_m = 10 ** math.floor(math.log10(WIDTH / 4 / scale * _METRES_PER_DEGREE))
    return Sketch([*cells.values()][::-1], round(bar_m / _METRES_PER_DEGREE * scale), bar_m)
