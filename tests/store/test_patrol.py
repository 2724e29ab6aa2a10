from insulscope.store import Asset, Store
from tests.store.samples import save

ASSETS = [Asset("P1"), Asset("P2", "T1", kv=22.0), Asset("P3")]


def walk(store, *actions):
    return [store.patrol.move(action).position for action in actions]


def test_moves_stop_at_the_ends_and_skips_are_kept(store):
    store.patrol.load("day", ASSETS)
    assert walk(store, "previous", "next", "skip", "next", "previous") == [1, 2, 3, 3, 2]
    assert store.patrol.route().skipped == {"P2"}


def test_the_place_and_conditions_outlast_a_restart(store):
    store.patrol.load("day", ASSETS)
    store.patrol.set_conditions(8, "fog")
    before = store.patrol.move("next")
    assert (before.asset, before.route_length, before.weather) == (ASSETS[1], 3, "fog")
    with Store(store.folder) as again:
        assert again.patrol.place() == before


def test_an_unplanned_asset_never_makes_the_crew_miss_one(store):
    store.patrol.load("day", ASSETS)
    assert walk(store, "next", "unplanned", "next", "unplanned", "skip") == [2, 0, 2, 0, 2]
    assert not store.patrol.route().skipped
    save(store, "P2", route=store.patrol.place().route)
    assert walk(store, "unplanned", "previous", "unplanned", "next") == [0, 2, 0, 3]


def test_with_no_route_each_next_asset_is_new(store):
    first = store.patrol.place()
    assert store.patrol.place() == first == store.patrol.move("previous")
    assert store.patrol.move("next").asset != first.asset


def test_loading_the_same_route_again_keeps_the_place(store):
    store.patrol.load("day", ASSETS)
    store.patrol.set_conditions(8, "fog")
    place = store.patrol.move("next")
    assert not store.patrol.load("copy", ASSETS)
    assert store.patrol.place() == place
    assert store.patrol.load("day", ASSETS, restart=True)
    assert (store.patrol.place().position, store.patrol.place().weather) == (1, None)


def test_a_press_meant_for_the_old_route_does_not_skip_on_the_new(store):
    store.patrol.load("day", ASSETS)
    seen = store.patrol.place()
    with Store(store.folder) as other:
        other.patrol.load("storm", [Asset("S1"), Asset("S2")])
    assert store.patrol.move("skip", seen).asset.name == "S1"
    assert not store.patrol.route().skipped
