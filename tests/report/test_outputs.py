import base64
import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from insulscope.pipeline import Pipeline
from insulscope.plots.evidence import plot_evidence
from insulscope.report import page
from insulscope.simulator import HeterodyneScene, LeakageScene, UltrasoundScene
from insulscope.store import Asset, Store
from insulscope.store.building import build_reading
from insulscope.store.snapshot import copy
from insulscope.summary import summarise
from tests.store.samples import AWKWARD_NAMES, inspection, reading, save


def signal(scene, seconds):
    return np.concatenate(list(scene.blocks(seconds)))


def measure(store, asset, stream, samples):
    judged = build_reading(stream, summarise(Pipeline(stream), [samples]))
    store.save(record := inspection(asset, judged), [samples])
    return store.find(record.key).readings[0]


@pytest.fixture
def report(cli, store, tmp_path):
    def write(suffix, *more):
        out = tmp_path / f"report.{suffix}"
        outcome = cli("report", store.folder, *more, "--out", out)
        assert (outcome.status, outcome.err) == (0, "")
        return out

    return write


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_names_stay_text_in_every_format(store, report, open_page):
    assets = [Asset(name, name, name, -33.5, n, notes=name) for n, name in enumerate(AWKWARD_NAMES)]
    store.patrol.load("<b>.csv", [*assets, Asset("<i>missed")])
    for asset in assets:
        save(store, asset, reading("present"), route=store.patrol.place().route)
    names = {*AWKWARD_NAMES, "<i>missed"}

    rows = rows_of(report("csv"))
    assert {row["asset"] for row in rows} == names - {"=1+2"} | {"'=1+2"}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert (rows[0]["latitude"], rows[0]["level_dbfs"]) == ("-33.5", "-60.0")

    features = json.loads(report("geojson").read_text("utf-8"))["features"]
    places = {each["properties"]["asset"]: each["geometry"] for each in features}
    assert set(places) == names
    assert places["Poteau n°7 é"] == {"type": "Point", "coordinates": [1, -33.5]}
    assert places["<i>missed"] is None

    shown = open_page(report("html"))
    assert set(shown.locator("td .name").all_text_contents()) == names
    assert shown.locator("script, td b, td i").count() == 0
    assert "no clearance to climb" in shown.locator(".caution").first.inner_text()


def test_folders_merge_without_duplicates(store, report, tmp_path):
    save(store, "P1", reading("present", -50))
    with Store(tmp_path / "pulled", create=True) as pulled:
        copy(store, pulled)
    with Store(tmp_path / "second", create=True) as second:
        save(second, "P1", reading("present", -46.5), day=30)
    rows = rows_of(report("csv", second.folder, pulled.folder, store.folder))
    assert [(x["state"], x["rise_db"]) for x in rows] == [("current", "3.5"), ("history", "")]


def test_simulated_inspections_are_marked_and_not_counted(store, report):
    save(store, "P1", reading("present", simulated=True))
    assert "<h1>SIMULATED" in report("html").read_text("utf-8")
    save(store, "P1")
    text = report("html").read_text("utf-8")
    assert "<b>0</b>revisit" in text
    assert 'discharge <span class="sim">SIMULATED' in text
    assert [(row["result"], row["simulated"]) for row in rows_of(report("csv"))] == [
        ("nothing detected", "no"),
        ("SIMULATED: discharge", "yes"),
    ]


def test_an_asset_that_is_due_again_is_not_counted_as_quiet(store, report):
    save(store, "P1")
    store.patrol.load("autumn", [Asset("P1")])
    text = report("html").read_text("utf-8")
    assert "<b>1</b>not inspected" in text
    assert "<b>0</b>no action" in text


def test_only_an_earlier_report_is_overwritten(cli, store, report, tmp_path):
    for suffix in ("html", "csv", "geojson") * 2:
        report(suffix)
    (route := tmp_path / "route.csv").write_text("asset\nP1\n")
    assert "no earlier report" in cli("report", store.folder, "--out", route).err
    assert route.read_text() == "asset\nP1\n"
    assert ".geojson" in cli("report", store.folder, "--out", store.database.path).err
    assert "not a data folder" in cli("report", tmp_path, "--out", tmp_path / "new.html").err


def test_the_page_shows_plays_and_prints_the_worst_evidence(store, report, open_page, monkeypatch):
    monkeypatch.setattr(page, "_MOST_PLOTTED", 4)
    monkeypatch.setattr(page, "_OPEN_ROWS", 3)
    scenes = {
        "sound": (UltrasoundScene(6, rate_hz=192_000), 1),
        "gun": (HeterodyneScene(6), 1),
        "current": (LeakageScene("iced", air_c=1, rate_hz=666.7), 9),
        "lost": (UltrasoundScene(5, rate_hz=96_000), 1),
    }
    for name, (scene, seconds) in scenes.items():
        last = measure(store, name, scene.stream, signal(scene, seconds))
    store.evidence.path(last.evidence).unlink()
    save(store, "fifth", reading("inconclusive", simulated=True))

    shown = open_page(report("html"))
    assert shown.locator(".work tbody tr").count() == 5
    assert shown.locator(".work tbody tr:visible").count() == 3
    assert shown.locator("article").count() == 4
    assert shown.get_by_label("Phase pattern").count() == 3
    assert "is missing" in shown.locator("article .caution").inner_text()
    durations_s = shown.evaluate(
        """Promise.all([...document.querySelectorAll("audio")].map(audio => new Promise((y, n) => {
            audio.onloadeddata = () => y(audio.duration);
            audio.onerror = n;
            audio.preload = "auto";
            audio.load();
        })))"""
    )
    assert sorted(durations_s) == pytest.approx([1, 1, 9], abs=0.2)
    shown.emulate_media(media="print")
    shown.set_viewport_size({"width": 695, "height": 1000})  # A4, less its margins.
    assert shown.evaluate("document.documentElement.scrollWidth") == 695


def test_the_plots_are_of_the_discharge_and_the_clip_buzzes_with_the_mains(store):
    quiet, loud = (UltrasoundScene(case, rate_hz=96_000, mains_hz=50) for case in (1, 6))
    bang = np.random.default_rng(0).normal(0, 0.1, 2000).astype(np.float32)
    samples = np.concatenate([bang, signal(quiet, 5), signal(loud, 4)])
    shown = plot_evidence(store.evidence, measure(store, "P1", loud.stream, samples))
    assert (shown.start_s, shown.seconds) == pytest.approx((4, 5), abs=0.05)
    assert shown.pattern_hz == 50
    assert shown.pattern.high > 6
    audio, rate_hz = soundfile.read(io.BytesIO(base64.b64decode(shown.clip.partition(",")[2])))
    buzz = np.abs(np.fft.rfft(np.abs(audio[-3 * rate_hz :])))
    assert (buzz[90:].argmax() + 90) / 3 == pytest.approx(100, abs=1)


@pytest.mark.parametrize("value", [0, 1, np.nan])
@pytest.mark.parametrize("scene", [HeterodyneScene(1), LeakageScene("iced", rate_hz=500)])
@pytest.mark.filterwarnings("error")
def test_a_dead_signal_still_has_an_plot_evidence(store, scene, value):
    stream = replace(scene.stream, simulated=False)
    samples = np.full(round(2.2 * stream.rate_hz), value, np.float32)
    shown = plot_evidence(store.evidence, measure(store, "P1", stream, samples))
    assert shown.pattern is None
    assert shown.seconds == pytest.approx(2.2)
