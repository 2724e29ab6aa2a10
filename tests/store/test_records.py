import json
import math
from dataclasses import replace

import pytest

from insulscope.errors import UserError
from insulscope.store import Inspection
from tests.store.samples import hiss, inspection, reading, save


@pytest.mark.parametrize("distance_m", [5, 2.5, None])
def test_a_record_comes_back_as_it_was(distance_m):
    heard = replace(reading(level_db=-math.inf), alarms=("peak",))
    record = inspection("P1", heard, distance_m=distance_m, settings={"file": "caf\udce9"})
    again = Inspection.from_json(record.to_json())
    assert again == record
    assert type(again.distance_m) is type(distance_m)


def test_an_absent_key_takes_its_default_and_an_unknown_one_is_ignored():
    record = inspection()
    stored = json.loads(record.to_json()) | {"added later": 1}
    del stored["route"], stored["readings"][0]["models"]
    assert Inspection.from_json(json.dumps(stored)) == record


def test_a_wrong_type_is_named_with_its_record(cli, store):
    key = save(store).key
    store.database.run("UPDATE inspections SET record = json_set(record, '$.asset.kv', 'high')")
    outcome = cli("label", store.folder)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert f"record '{key}'" in outcome.err
    assert "got `str` at `asset.kv`" in outcome.err


def test_a_record_that_would_not_read_back_is_not_saved(store):
    with pytest.raises(UserError, match="distance_m"):
        store.save(inspection(distance_m="far"), [hiss()])
    assert store.inspections() == []
