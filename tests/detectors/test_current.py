import csv
import json
import re

import numpy as np
import pytest

from insulscope.sensors import CurrentLimits, Status
from insulscope.store import Store
from insulscope.summary.text import describe
from tests.detectors.currents import RATES_HZ, current, measure
from tests.detectors.sounds import hiss, times, verdicts


def text_of(summary):
    return describe("file", summary | {"channel": 1, "channel_count": 1})


def one_cycle(peak_ma, at_s, rate_hz=10_000, mains_hz=50, seconds=6):
    """A healthy current, but for one cycle."""
    after_s = times(seconds, rate_hz) - at_s
    size_ma = np.where((after_s >= 0) & (after_s < 1 / mains_hz), peak_ma, 0.4)
    return size_ma * np.sin(2 * np.pi * mains_hz * after_s) + hiss(seconds, 0.004, rate_hz)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("mains_hz", [16.7, 50, 60])
@pytest.mark.parametrize("at_s", [0, 1.995, 3.3, 6.03])
@pytest.mark.parametrize(
    ("peak_ma", "verdict"), [(9.5, "absent"), (11, "present"), (2000, "present")]
)
def test_one_cycle_over_the_limit_is_a_finding(rate_hz, mains_hz, at_s, peak_ma, verdict):
    summary = measure(one_cycle(peak_ma, at_s, rate_hz, mains_hz, 6.1), rate_hz)
    assert (summary["status"], verdicts(summary)["current"]) == (Status.OK, verdict)
    assert summary["findings"]["current"]["likely"] == verdict
    assert summary["measurements"]["peak_at_least_ma"] is None


def test_a_crest_that_a_windows_edge_cuts_in_two_counts():
    samples = current()
    samples[19_992:20_008] = np.linspace(30, 31, 16)
    assert verdicts(measure(samples))["current"] == "present"


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("rail_ma", [2.5, 9.999, 50])
@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize("excess", [2, 100])
def test_a_cycle_on_the_rail_is_over_the_limit_by_an_unknown_amount(
    rate_hz, rail_ma, is_known, excess
):
    samples = one_cycle(excess * rail_ma, 3.001, rate_hz, 60).clip(-rail_ma, rail_ma)
    summary = measure(samples, rate_hz, full_scale=rail_ma if is_known else None)
    assert verdicts(summary)["current"] == "present"
    assert f"peak at least {rail_ma:g} mA" in text_of(summary)


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(np.round(current(noise_ma=0) / 0.05) * 0.05, id="coarse steps"),
        pytest.param(np.round(current(peak_ma=0.5, noise_ma=0.02) / 0.1) * 0.1, id="noisy steps"),
        pytest.param(np.repeat(current(rate_hz=500), 20), id="held samples"),
        pytest.param(current(peak_ma=8) + 5 * (np.arange(60_000) == 30_037), id="spike on a crest"),
    ],
)
def test_what_only_looks_like_a_rail_or_a_crest_is_not_over_the_limit(samples):
    assert verdicts(measure(samples))["current"] == "absent"


def test_narrow_pulses_in_every_cycle_are_over_the_limit():
    assert verdicts(measure(current() + 30 * (np.arange(60_000) % 200 < 3)))["current"] == "present"


@pytest.mark.parametrize("length_s", [4, 6])
def test_a_flashover_is_a_finding_first_and_a_dead_line_second(length_s):
    seconds = times(length_s, 10_000)
    size_ma = np.select([seconds < 2.5, seconds < 2.58], [0.5, 2000], 0)
    samples = size_ma * current(length_s, peak_ma=1, noise_ma=0) + hiss(length_s, 0.004, 10_000)
    text = text_of(measure(samples))
    assert text.startswith("file: PEAK OVER LIMIT (no current: lead open or line dead)")
    assert float(re.search(r"no current from (.*) s", text)[1]) == pytest.approx(2.58, abs=0.03)


@pytest.mark.parametrize("spoiler", [np.nan, -9999])
def test_missing_samples_and_a_short_file_hide_no_excess(spoiler):
    samples = one_cycle(300, 0.5)
    assert verdicts(measure(samples[:6000]))["current"] == "present"
    samples[::1000] = spoiler
    assert verdicts(measure(samples))["current"] == "present"


def test_each_limit_is_named_and_a_spike_passes_neither():
    assert measure(current(), limits=CurrentLimits(1.9))["alarms"] == ["peak"]
    assert measure(current(), limits=CurrentLimits(3, 1.4))["alarms"] == ["rms"]
    spiked = current() + 900 * (np.arange(60_000) == 30_000)
    assert measure(spiked, limits=CurrentLimits(3, 1.5))["alarms"] == []


def write_csv(path, samples, unit="mA"):
    rows = np.column_stack([times(len(samples) / 2000, 2000), samples])
    np.savetxt(path, rows, "%.5f", ",", header=f"time (s),current ({unit})", comments="")
    return path


def test_inspect_takes_the_sites_limit_and_saves_what_it_found(cli, tmp_path):
    path = write_csv(tmp_path / "pole.csv", current(6, 2000, peak_ma=15))
    assert "NOTHING DETECTED" in cli("inspect", path, "--limit", 20).out
    cli("inspect", path, "--limit", 20, "--rms-limit", 5, "--save", tmp_path / "data")
    with Store(tmp_path / "data") as store:
        [record] = store.inspections()
    assert record.readings[0].headline.title == "RMS over limit"
    assert record.settings["alarms"] == {"peak_ma": 20, "rms_ma": 5}
    cli("report", tmp_path / "data", "--out", tmp_path / "report.csv")
    assert "over the site's limit" in (tmp_path / "report.csv").read_text("utf-8-sig")


def test_an_exported_peak_says_that_it_was_on_the_rail(cli, tmp_path):
    path = write_csv(tmp_path / "pole.csv", one_cycle(900, 3, 2000).clip(-50, 50))
    cli("inspect", path, "--save", tmp_path / "data")
    cli("report", tmp_path / "data", "--out", tmp_path / "report.csv")
    [row] = csv.DictReader((tmp_path / "report.csv").read_text("utf-8-sig").splitlines())
    assert (row["result"], row["peak_at_least_ma"]) == ("peak over limit", "50.0")


def test_a_dc_line_is_declared_once_and_its_evidence_remembers(cli, tmp_path):
    path = write_csv(tmp_path / "pole.csv", 1 + hiss(6, 0.01, 2000))
    assert "give --dc" in cli("inspect", path).out
    assert "NOTHING DETECTED" in cli("inspect", path, "--dc", "--save", tmp_path / "data").out
    assert "NOTHING DETECTED" in cli("inspect", tmp_path / "data" / "evidence").out


def test_marks_are_known_under_any_scale(cli, tmp_path):
    volts = current(6, 2000, peak_ma=0.05, noise_ma=0.0002)
    volts[3000:3050] = -9999
    path = write_csv(tmp_path / "shunt.csv", volts, "V")
    words = "--json", "--sensor", "leakage", "--unit", "A", "--scale", 1 / 47
    summary = json.loads(cli("inspect", path, *words).out)
    assert (summary["status"], summary["alarms"]) == ("missing samples", [])


def test_every_hard_leakage_case_is_right(cli, shared_data):
    folder = shared_data / "hard-cases"
    with (folder / "right-answers.csv").open(encoding="utf-8") as file:
        cases = [row for row in csv.DictReader(file) if row["file"].startswith("leakage/")]
    assert cases
    for case in cases:
        summary = json.loads(cli("inspect", folder / case["file"], "--json").out)
        said = {summary["result"], summary["status"].partition(":")[0]}
        said |= {name for name, each in summary["findings"].items() if each["likely"] == "present"}
        right = case["right answer"]
        assert (right.removeprefix("not ") in said) != right.startswith("not "), case
        assert right != "not arcing" or verdicts(summary)["arcing"] == "absent", case
