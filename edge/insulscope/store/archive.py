"""Everything in one or more data folders, with what several of them hold counted once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from insulscope.store.evidence import Evidence
from insulscope.store.history import TimedInspection, Visit, in_order, visits
from insulscope.store.patrol import Route
from insulscope.store.records import Asset, Inspection
from insulscope.store.store import Store


@dataclass(frozen=True)
class Archive:
    """The merged content of the folders. Real and simulated histories are kept apart."""

    folders: list[Path]
    # Each asset's visits, oldest first, by its name and whether they are simulated.
    histories: dict[tuple[str, bool], list[Visit]]
    # Each probe's in the order of loading.
    routes: list[Route]
    # The latest that any record or route says of each.
    assets: dict[str, Asset]
    # By inspection key, then by target.
    labels: dict[str, dict[str, str]]

    def labels_of(self, visit: Visit) -> dict[str, str]:
        """Return each target's label for a visit."""
        given = (self.labels.get(each.key, {}) for each in visit.inspections)
        return {target: label for labels in given for target, label in labels.items()}

    def evidence_for(self, name: str) -> Evidence:
        """Return the evidence of the first folder that has that file."""
        holders = [Evidence(folder) for folder in self.folders]
        return next((each for each in holders if each.path(name).is_file()), holders[0])


def read_archive(folders: Iterable[Path]) -> Archive:
    """Read the folders, which may be in use."""
    folders = list(dict.fromkeys(folders))
    records: dict[str, Inspection] = {}
    routes: dict[str, Route] = {}
    log = []
    for folder in folders:
        with Store(folder) as store, store.database.transaction(write=False):
            records |= {each.key: each for each in store.inspections()}
            log += store.label_log()
            for route in reversed(store.patrol.routes()):
                skipped = route.skipped | routes.get(route.id, route).skipped
                routes[route.id] = replace(route, skipped=skipped)
    timed: dict[tuple[str, bool], list[TimedInspection]] = defaultdict(list)
    assets: dict[str, Asset] = {}
    for time, each in in_order(records.values()):
        timed[each.asset.name, each.simulated].append((time, each))
        _merge_asset(assets, each.asset)
    for route in routes.values():
        for asset in route.assets:
            _merge_asset(assets, asset)
    latest = {(key, target): label for _, key, target, label in sorted(log)}
    labels: dict[str, dict[str, str]] = {}
    for (key, target), label in latest.items():
        if label:
            labels.setdefault(key, {})[target] = label
    histories = {which: visits(some) for which, some in timed.items()}
    return Archive(folders, histories, list(routes.values()), assets, labels)


def _merge_asset(assets: dict[str, Asset], asset: Asset) -> None:
    if (known := assets.setdefault(asset.name, asset)) != asset:
        given = {name: value for name, value in vars(asset).items() if value not in ("", None)}
        assets[asset.name] = replace(known, **given)
