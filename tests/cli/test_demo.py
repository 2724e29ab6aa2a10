import re
import tempfile
from pathlib import Path

import pytest

from insulscope.store import Store

NAMES = ["Pôle 1", "=2+3", "../../塔 <script>", "Tower 4"]


@pytest.fixture
def route(tmp_path):
    path = tmp_path / "route.csv"
    rows = zip(NAMES, [",,", "glass,2,30", "polymer,12,138", "Porcelain,1,0.4"], strict=True)
    lines = ["asset,material,units,kv", *map(",".join, rows)]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def records(folder):
    with Store(folder) as store:
        return store.inspections()


def test_the_plain_demo_shows_good_bad_and_invalid_and_writes_a_report(cli, tmp_path, monkeypatch):
    here = tmp_path / "here"
    here.mkdir()
    monkeypatch.chdir(here)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    outcome = cli("demo")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.out.isascii()
    assert "pseudo-terminal" in outcome.out
    assert not re.search(r"\bsafe\b", outcome.out, re.IGNORECASE)
    stops = outcome.out.split("\nSimulated: ")[1:]
    good, polluted, punctured, _, iced, _, surge, faint, dead = stops
    assert all("! SIMULATED" in each and "Saved" in each for each in stops)
    assert "discharge absent" in good
    assert "arcing absent" in good
    assert all("discharge present" in each for each in (polluted, punctured))
    assert re.search(r"confirmed after 0\.[4-6] s", punctured)
    assert "discharge present" in faint
    assert re.search(r"confirmed after [2-5]\.0 s", faint)
    assert "arcing present" in iced
    assert "PEAK OVER LIMIT" in surge
    assert "arcing absent, current present" in surge
    assert "NO VALID MEASUREMENT" in dead
    assert "lead open" in dead
    report = Path(outcome.out.splitlines()[-1].partition(": ")[2])
    page = report.read_text(encoding="utf-8")
    assert "Demo pole 3" in page
    assert re.search(r"floor&nbsp;-9\d&nbsp;dBFS", page.partition('id="quiet"')[2])
    assert [each.simulated for each in records(report.parent)] == [True] * len(stops)
    assert not list(here.iterdir())


def test_a_route_is_inspected_whole_and_alike_with_no_pseudo_terminal(
    cli, route, tmp_path, monkeypatch
):
    data = tmp_path / "data"
    first = cli("demo", "--route", route, "--data", data)
    monkeypatch.setattr("insulscope.cli.demo.crew.HAS_PSEUDO_TERMINAL", False)
    second = cli("demo", "--route", route, "--data", data)
    assert (first.status, second.status) == (0, 0)
    assert first.out.partition("1/4")[2] == second.out.partition("1/4")[2] != ""
    saved = records(data)
    assert [each.asset.name for each in saved] == 2 * NAMES
    assert [each.readings for each in saved[:4]] == [each.readings for each in saved[4:]]
    assert all(reading.status == "ok" for each in saved for reading in each.readings)


def test_the_demo_keeps_out_of_a_real_crews_folder(cli, crew, route):
    crew.press("a", "a")
    outcome = cli("demo", "--route", route, "--data", crew.folder)
    assert (outcome.status, outcome.out) == (1, "")
    assert "holds real inspections" in outcome.err
    crew.wait(1)
    assert crew.state.route_length == 3
