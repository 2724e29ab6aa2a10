"""Decides what each asset needs, from its visits and the rules, and finds those never inspected."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from insulscope.report.levels import StructureComparison, Structures, level_db, rise
from insulscope.report.rules import NO_ACTION, Rule, RuleInputs
from insulscope.store.archive import Archive
from insulscope.store.history import Visit
from insulscope.store.patrol import Route
from insulscope.store.records import Asset, Inspection, Reading
from insulscope_handheld.headlines import (
    FINDING,
    INCONCLUSIVE,
    INTERMITTENT,
    INVALID,
    KINDS,
    UNFAMILIAR,
)


@dataclass(frozen=True)
class AssetAssessment:
    """An asset's action, and the reading that decided it."""

    asset: Asset
    history: list[Visit]
    record: Inspection
    reading: Reading
    rule: Rule
    rise: tuple[float, Inspection] | None
    comparison: StructureComparison | None

    @property
    def needs_action(self) -> bool:
        """Whether it belongs on the work list."""
        return self.rule.action != NO_ACTION

    @property
    def urgency(self) -> tuple[object, ...]:
        """A sort key that puts the worst first, and real assets before simulated ones."""
        level = level_db(self.reading)
        return (
            self.record.simulated,
            not self.needs_action,
            self.rule.rank,
            KINDS.index(self.reading.headline.kind),
            self.reading.stream.sensor,
            -level if level is not None and self.needs_action else 0,
            self.asset.name,
        )


@dataclass(frozen=True)
class Missed:
    """An asset that a route lists and that was not inspected."""

    asset: Asset
    # `skipped` or `not reached`.
    state: str
    route: Route


def assess(archive: Archive, rules: list[Rule]) -> list[AssetAssessment]:
    """Return every inspected asset, the most urgent first."""
    structures, assessments = Structures(archive), []
    for (name, _), history in archive.histories.items():
        candidates = []
        for record, reading, earlier in _current_readings(history):
            asset, change = archive.assets[name], rise(record, reading, earlier)
            comparison = structures.compare(record, reading)
            facts = _facts(asset, record, reading, earlier)
            facts.numbers["rise_db"] = change[0] if change else None
            facts.numbers["above_structure_db"] = comparison.above_median_db if comparison else None
            rule = next(rule for rule in rules if rule.fits(facts))
            candidates.append(
                AssetAssessment(asset, history, record, reading, rule, change, comparison)
            )
        # Among readings of equal rank, `min` keeps the first, which is the latest.
        assessments.append(min(candidates, key=lambda x: (not x.needs_action, x.rule.rank)))
    return sorted(assessments, key=lambda each: each.urgency)


def _current_readings(history: list[Visit]) -> Iterator[tuple[Inspection, Reading, list[Visit]]]:
    """Yield the readings that are not superseded, each with the visits before it.

    Only a later valid reading of the same kind (sound or leakage) supersedes one.
    """
    superseded: set[bool] = set()
    for index in reversed(range(len(history))):
        pairs = [pair for pair in history[index].readings() if pair[1].is_sound not in superseded]
        yield from ((record, reading, history[:index]) for record, reading in pairs)
        superseded |= {
            reading.is_sound for record, reading in pairs if _supersedes(record, reading)
        }


def _supersedes(record: Inspection, reading: Reading) -> bool:
    # A file's own date is not trusted, since copying can reset it.
    is_undated = record.file and not record.clock_trusted
    return not is_undated and not reading.failed and reading.headline.kind != UNFAMILIAR


def _facts(asset: Asset, record: Inspection, reading: Reading, earlier: list[Visit]) -> RuleInputs:
    kind, found = reading.headline.kind, set()
    if record.other_source_of(reading) and kind != INVALID:
        # Sound from another source never counts against the insulator, whatever the rules say.
        states = {"other source"}
    else:
        states = {kind, "over limit"} if reading.alarms else {kind}
        for name, finding in reading.binding_findings.items():
            verdict, check = finding["verdict"], name.rstrip("0123456789").strip()
            if verdict not in (finding["normal"], INTERMITTENT, INCONCLUSIVE, UNFAMILIAR):
                found |= {verdict, f"{check}: {verdict}"}
                # With no normal label, any answer would otherwise count as the target's fault.
                found |= {name, check} if finding["normal"] else set()
    if _was_found_before(reading, earlier):
        states.add("repeated" if states & {FINDING, INTERMITTENT} else "earlier finding")
    words = {"found": found, "weather": {record.weather or ""}, "material": {asset.material}}
    return RuleInputs(states, words, reading.measurements | {"kv": asset.kv})


def _was_found_before(reading: Reading, earlier: list[Visit]) -> bool:
    for visit in reversed(earlier):
        alike = [pair for pair in visit.readings() if pair[1].is_sound == reading.is_sound]
        if any(_supersedes(*pair) for pair in alike):
            own = (each for record, each in alike if not record.other_source_of(each))
            return any(each.headline.kind in (FINDING, INTERMITTENT) for each in own)
    return False


def missed(archive: Archive) -> list[Missed]:
    """Return the assets that no probe has inspected since a route asked for them."""
    # A simulated inspection covers nothing where there are real ones.
    simulated = all(simulated for _, simulated in archive.histories)
    records: dict[str, list[Inspection]] = defaultdict(list)
    for (name, is_simulated), history in archive.histories.items():
        if is_simulated == simulated:
            records[name] = [record for visit in history for record in visit.inspections]
    started = {record.route for some in records.values() for record in some}
    latest = {route.origin: route for route in archive.routes}
    found: dict[str, Missed] = {}
    for index, route in enumerate(archive.routes):
        if route is not latest[route.origin] and route.id not in started and not route.skipped:
            continue  # It was replaced before work began.
        covering = {each.id for each in archive.routes[index:] if each.origin == route.origin}
        if route is latest[route.origin]:
            # Crews that share one list each load it.
            covering |= {each.id for each in latest.values() if each.assets == route.assets}
        for name in (asset.name for asset in route.assets):
            if not any(
                each.route in covering or (each.clock_trusted and each.time >= route.loaded)
                for each in records[name]
            ) and (name in route.skipped or name not in found):
                state = "skipped" if name in route.skipped else "not reached"
                found[name] = Missed(archive.assets[name], state, route)
    return list(found.values())
