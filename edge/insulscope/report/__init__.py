"""Reports on data folders: a page for planners, and CSV and GeoJSON for other systems."""

import re
from collections.abc import Sequence
from pathlib import Path

from insulscope._util.files import write_whole
from insulscope.errors import UserError
from insulscope.report.assessment import AssetAssessment, Missed, assess, missed
from insulscope.report.exports import to_csv, to_geojson
from insulscope.report.rules import DEFAULT_RULES, read_rules
from insulscope.store.archive import read_archive

_SUFFIXES = (".html", ".htm", ".csv", ".geojson")
# How each kind of report starts.
_REPORT_SIGNATURE = re.compile(
    rb'inspection report \S+ insulscope</title>|asset,rank,action,result|"generator": "insulscope"'
)


def write_report(
    folders: Sequence[Path], out: Path, rules_path: Path = DEFAULT_RULES
) -> tuple[list[AssetAssessment], list[Missed]]:
    """Write a report atomically, in the format of its suffix. Return assessed and missed assets."""
    suffix = out.suffix.lower()
    if suffix not in _SUFFIXES:
        raise UserError(f"{out}: end the report's name in .html, .csv or .geojson.")
    if out.exists():
        with out.open("rb") as file:
            start = file.read(1000)
        # Never overwrite a route, the rules or a recording.
        if start and not _REPORT_SIGNATURE.search(start):
            raise UserError(f"{out} exists and is no earlier report. Choose another name.")
    rules, archive = read_rules(rules_path), read_archive(folders)
    found = assess(archive, rules), missed(archive)
    if suffix.startswith(".htm"):
        from insulscope.report.page import to_html

        text = to_html(archive, *found, rules)
    else:
        text = (to_csv if suffix == ".csv" else to_geojson)(archive, *found)
    write_whole(out, text.encode("utf-8", "replace"))
    return found
