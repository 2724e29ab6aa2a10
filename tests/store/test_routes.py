import openpyxl
import pytest

from insulscope.store import Asset, Store
from insulscope.store.routes import read_route
from insulscope.store.text import as_csv
from tests.store.samples import AWKWARD_NAMES, save

CLEAN = """asset,structure,phase,latitude,longitude,material,units,kv,notes
007,Pôle 3,A,48.1375,-11.575,porcelain,2,13.8,by the road
P2,,,,,,,,
"""
ASSETS = [
    Asset("007", "Pôle 3", "A", 48.1375, -11.575, "porcelain", 2, 13.8, "by the road"),
    Asset("P2"),
]


@pytest.fixture
def route(tmp_path):
    def write(text):
        (path := tmp_path / "route.csv").write_text(text, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Feeder 12\n\nAsset ID;Pole;PHASE;Lat;Long;Material;Units;Voltage (kV);Comments\n"
        "007;Po\u0302le 3;A;48,1375;-11,575;Porcelain;2,0;13,8 kV;by the road\n;;;\n"
        "P2;;;n/a;-;N/A;;;\n",
        CLEAN.replace("48.1375,-11.575", "48.1375° N,W 11.575"),
    ],
)
def test_a_route_as_people_type_it(route, text):
    assert read_route(route(text)) == ASSETS


def test_degrees_minutes_and_seconds(route):
    [asset] = read_route(route("asset;lat;lon\nP1;48°08'15\"S;11° 34.5' E\n"))
    assert (asset.latitude, asset.longitude) == pytest.approx((-48.1375, 11.575))


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(CLEAN.splitlines()[0].split(","))
    book.active.append([7, "Pôle 3", "A", 48.1375, -11.575, "porcelain", 2, 13.8, "by the road"])
    book.active.append(["P2"])
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "route.xlsx")
    assert read_route(tmp_path / "route.xlsx") == ASSETS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("asset,", "thing,", "no column 'asset'"),
        ("latitude", "lattitude", "meant to be 'latitude'"),
        ("P2,", "007,", "rows 2 and 3 both name '007'"),
        ("007,", ",", "row 2: 'asset' is empty"),
        ("48.1375", "148.1", "row 2, latitude"),
        ("48.1375", "48.1 E", "row 2, latitude"),
        ("-11.575", "-11.575 W", "both a sign and"),
        ("-11.575", "", "both latitude and longitude"),
        ("13.8", "13800", "row 2, kv"),
        (",2,", ",2.5,", "whole number"),
    ],
)
def test_a_bad_route_names_its_fault_and_leaves_the_loaded_one(
    cli, route, store, old, new, message
):
    assert cli("route", route(CLEAN), "--data", store.folder).status == 0
    outcome = cli("route", route(CLEAN.replace(old, new, 1)), "--data", store.folder)
    assert outcome.status == 1
    assert message in outcome.err
    assert list(store.patrol.route().assets) == ASSETS


def test_names_stay_text_and_take_one_line_each(cli, route, tmp_path, monkeypatch):
    monkeypatch.setenv("INSULSCOPE_DATA", str(tmp_path / "data"))
    text = as_csv(["asset"], [{"asset": name} for name in AWKWARD_NAMES]).replace("'=", "=")
    assert cli("route", route(text)).status == 0
    with Store(tmp_path / "data") as store:
        assert [asset.name for asset in store.patrol.route().assets] == AWKWARD_NAMES
        save(store, "007", route=store.patrol.move("next").route)
        store.patrol.move("skip")
    lines = cli("route").out.splitlines()
    assert len(lines) == 1 + len(AWKWARD_NAMES)
    assert lines[1:4] == [
        "    1  inspected  007",
        "    2  skipped    Poteau n°7 é",
        ">   3  to do      鉄塔 12-甲",
    ]
