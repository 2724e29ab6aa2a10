"""Reads the day's work list from CSV or xlsx."""

import re
from collections.abc import Mapping
from pathlib import Path

from insulscope.errors import UserError
from insulscope.store.records import Asset, asset_name
from insulscope.tables import parse_number, read_rows

# Each column, with the other ways in which people head it.
COLUMNS = {
    "asset": ("asset id", "asset name", "asset no", "asset number", "insulator"),
    "structure": ("structure id", "pole", "tower"),
    "phase": (),
    "latitude": ("lat",),
    "longitude": ("lon", "long", "lng"),
    "material": (),
    "units": ("discs",),
    "kv": ("voltage kv",),
    "notes": ("note", "comment", "comments", "remarks"),
}
_HIGHEST_KV = 1200
_MOST_UNITS = 200
_NOT_GIVEN = ("", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown")
_ANGLE = re.compile(
    r"([nsew]?)\s*([^°]+?)\s*(?:°\s*(?:([\d.,]+)\s*['\u2032]\s*)?(?:([\d.,]+)\s*[\"\u2033]\s*)?)?([nsew]?)"
)


def read_route(path: Path) -> list[Asset]:
    """Return the assets in the file's order, or raise UserError."""
    assets, lines = [], dict[str, int]()
    for row in read_rows(path, COLUMNS, required=("asset",)):
        asset = parse_asset(row.cells, f"{path}, row {row.line}")
        if (first := lines.setdefault(asset.name, row.line)) != row.line:
            raise UserError(
                f"{path}: rows {first} and {row.line} both name {asset.name!r}. Give each "
                "insulator a name of its own, such as its pole and phase."
            )
        assets.append(asset)
    return assets


def parse_asset(cells: Mapping[str, str], where: str) -> Asset:
    """Return the asset that a row with every one of COLUMNS describes."""
    if not cells["asset"]:
        raise UserError(f"{where}: 'asset' is empty. Name it, or remove the row.")
    latitude = _degrees(cells["latitude"], "ns", 90, f"{where}, latitude")
    longitude = _degrees(cells["longitude"], "ew", 180, f"{where}, longitude")
    if (latitude is None) != (longitude is None):
        raise UserError(f"{where}: give both latitude and longitude, or neither.")
    units = parse_quantity(cells["units"], "", _MOST_UNITS, f"{where}, units")
    if units and not units.is_integer():
        raise UserError(f"{where}, units: {units:g} is not a whole number of insulator units.")
    return Asset(
        name=asset_name(cells["asset"]),
        structure=asset_name(cells["structure"]),
        phase=cells["phase"],
        latitude=latitude,
        longitude=longitude,
        material="" if cells["material"].lower() in _NOT_GIVEN else cells["material"].lower(),
        units=int(units) if units else None,
        kv=parse_quantity(cells["kv"], "kV", _HIGHEST_KV, f"{where}, kv"),
        notes=cells["notes"],
    )


def parse_quantity(text: str, unit: str, highest: float, where: str) -> float | None:
    """Return a positive number that may be followed by its unit, or None if none is given."""
    if text.lower() in _NOT_GIVEN:
        return None
    # Nothing here runs to thousands, so either mark is a decimal one.
    value = parse_number(text.lower().removesuffix(unit.lower()), where, ".,")
    if not 0 < value <= highest:
        raise UserError(f"{where}: {text!r} is not between 0 and {highest:g} {unit}".strip() + ".")
    return value


def _degrees(text: str, sides: str, highest: int, where: str) -> float | None:
    """Take 48.1375, -48,1375, 48.1375° S or 48°08'15"S."""
    if text.lower() in _NOT_GIVEN:
        return None
    wrong = UserError(f"{where}: {text[:40]!r} is not in degrees from -{highest} to {highest}.")
    if not (angle := _ANGLE.fullmatch(text[:60].lower())):
        raise wrong
    degrees, minutes, seconds = (parse_number(x or "0", where, ".,") for x in angle.group(2, 3, 4))
    side, is_signed = angle[1] + angle[5], angle[2].lstrip("'").startswith(("-", "\N{MINUS SIGN}"))
    size = abs(degrees) + minutes / 60 + seconds / 3600
    if size > highest or max(minutes, seconds) >= 60 or side not in ("", *sides):
        raise wrong
    if is_signed and side:
        raise UserError(f"{where}: {text!r} has both a sign and a compass letter. Keep one.")
    return -size if is_signed or side == sides[1] else size
