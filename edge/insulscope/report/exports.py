"""The report as CSV, with a row an inspection, and as GeoJSON, with a point an asset."""

import json
from collections.abc import Sequence

from insulscope.report.assessment import AssetAssessment, Missed
from insulscope.store.archive import Archive
from insulscope.store.history import Visit
from insulscope.store.labels import label_text
from insulscope.store.records import Asset, Inspection, Reading
from insulscope.store.text import as_csv

COLUMNS = (
    "asset", "rank", "action", "result", "why", "state", "simulated", "structure", "phase",
    "latitude", "longitude", "material", "units", "kv", "time", "clock_trusted", "sensor", "status",
    "verdicts", "other_source", "distance_m", "weather", "level_dbfs", "peak_ma", "rms_ma",
    "thd_percent", "mains_hz", "rise_db", "above_structure_db", "labels", "notes", "probe",
    "models", "id", "evidence", "discharge_dbfs", "floor_dbfs", "peak_at_least_ma",
)  # fmt: skip
_Row = dict[str, object]


def to_csv(
    archive: Archive, assessments: Sequence[AssetAssessment], missed: Sequence[Missed]
) -> str:
    """Return the current rows by rank, the assets not inspected, and then the earlier records."""
    earlier = [
        _record_row(archive, record, Visit(visit.start, [record]).worst()[1]) | {"state": "history"}
        for each in assessments
        for visit in each.history
        for record in visit.inspections
        if record is not each.record
    ]
    return as_csv(COLUMNS, [*_current(archive, assessments), *map(_missed_row, missed), *earlier])


def to_geojson(
    archive: Archive, assessments: Sequence[AssetAssessment], missed: Sequence[Missed]
) -> str:
    """Return a feature for each asset. One that has no coordinates has no geometry."""
    rows = {(row["asset"], row["simulated"]): row for row in _current(archive, assessments)}
    for each in missed:
        # Keep an earlier route's finding, and change only the state.
        rows.setdefault((each.asset.name, False), _missed_row(each))["state"] = each.state
    features = [
        {
            "type": "Feature",
            "geometry": None
            if row["latitude"] is None
            else {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]},
            "properties": {column: row.get(column) for column in COLUMNS},
        }
        for row in rows.values()
    ]
    collection = {"type": "FeatureCollection", "generator": "insulscope", "features": features}
    return json.dumps(collection, ensure_ascii=False)


def _current(archive: Archive, assessments: Sequence[AssetAssessment]) -> list[_Row]:
    return [
        _record_row(archive, each.record, each.reading)
        | {
            "rank": rank if each.needs_action else None,
            "action": each.rule.action,
            "why": each.rule.why,
            "state": "current",
            "rise_db": round(each.rise[0], 1) if each.rise else None,
            "above_structure_db": each.comparison and round(each.comparison.above_median_db, 1),
        }
        for rank, each in enumerate(assessments, 1)
    ]


def _asset_row(asset: Asset) -> _Row:
    return {"asset": asset.name, **vars(asset)}


def _missed_row(missed: Missed) -> _Row:
    facts = {"action": "inspect", "result": missed.state, "state": missed.state}
    return _asset_row(missed.asset) | facts | {"simulated": False}


def _record_row(archive: Archive, record: Inspection, decisive: Reading) -> _Row:
    readings = record.readings
    verdicts = [
        f"{name}: {finding['verdict']}" + " (simulated model)" * finding.get("simulated", False)
        for reading in readings
        for name, finding in reading.findings.items()
    ]
    return {
        **_asset_row(archive.assets[record.asset.name]),
        **{name: value for each in readings for name, value in each.measurements.items()},
        "result": "SIMULATED: " * record.simulated + decisive.headline.title,
        "simulated": record.simulated,
        "time": record.time.isoformat(timespec="seconds"),
        "clock_trusted": record.clock_trusted,
        "sensor": "; ".join(each.stream.sensor for each in readings),
        "status": "; ".join(each.status for each in readings),
        "verdicts": "; ".join(verdicts),
        "other_source": record.other_source,
        "distance_m": record.distance_m,
        "weather": record.weather,
        "mains_hz": decisive.mains_hz,
        "labels": label_text(archive.labels.get(record.key, {})),
        "probe": record.probe,
        "models": "; ".join(name for each in readings for name in each.models),
        # A spreadsheet would round a bare number of sixteen digits.
        "id": f"#{record.key}",
        "evidence": "; ".join(each.evidence for each in readings),
    }
