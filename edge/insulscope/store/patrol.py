"""The loaded route, where the crew is on it, and what carries over from pole to pole."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from insulscope.store.database import Database
from insulscope.store.records import Asset


@dataclass(frozen=True)
class Route:
    """One loading of a work list."""

    id: str
    origin: str
    name: str
    loaded: datetime
    # From 1.
    position: int
    assets: tuple[Asset, ...]
    skipped: frozenset[str]


@dataclass(frozen=True)
class Place:
    """The current asset and conditions."""

    asset: Asset
    # From 1, or 0 for an asset that is not on the route.
    position: int
    route_length: int
    # The route's id, or "" if none is loaded.
    route: str
    distance_m: int | None
    weather: str | None


class Patrol:
    """Tracks the crew on the route. Each change is committed, so it survives a battery swap."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, name: str, assets: Sequence[Asset], *, restart: bool = False) -> bool:
        """Start a route. Return False, and change nothing, if that same route is loaded."""
        database, route = self._database, os.urandom(8).hex()
        with database.transaction():
            current = self.route()
            if current and current.assets == tuple(assets) and not restart:
                return False
            loaded = datetime.now().astimezone().isoformat()
            row = route, database.get("origin"), name, loaded
            database.run("INSERT INTO routes VALUES (NULL, ?, ?, ?, ?, 1)", *row)
            for position, asset in enumerate(assets, 1):
                stored = json.dumps(asdict(asset))
                database.run("INSERT INTO stops VALUES (?, ?, ?, 0)", route, position, stored)
            database.put("unplanned", None)
            # Yesterday's weather must not be recorded as today's.
            self.set_conditions(None, None)
        return True

    def route(self) -> Route | None:
        """Return the route that is loaded."""
        return next(iter(self.routes(most=1)), None)

    def routes(self, most: int = -1) -> list[Route]:
        """Return the routes that were ever loaded, the latest first."""
        run, routes = self._database.run, []
        with self._database.transaction(write=False):
            for _, route, origin, name, loaded, position in run(
                "SELECT * FROM routes ORDER BY number DESC LIMIT ?", most
            ):
                rows = run(
                    "SELECT asset, skipped FROM stops WHERE route=? ORDER BY position", route
                )
                stops = [(Asset(**json.loads(asset)), skipped) for asset, skipped in rows]
                assets = tuple(asset for asset, _ in stops)
                skips = frozenset(asset.name for asset, skipped in stops if skipped)
                time = datetime.fromisoformat(loaded)
                routes.append(Route(route, origin, name, time, position, assets, skips))
        return routes

    def place(self) -> Place:
        """Return where the crew is. It is quick, and sees a route that another process loaded."""
        with self._database.transaction(write=False):
            route, position, length = self._cursor()
            distance_m, weather = self._database.get("conditions") or (None, None)
            if unplanned := self._database.get("unplanned"):
                return Place(Asset(**unplanned), 0, length, route, distance_m, weather)
            if route:
                asset = self._stop(route, position)
                return Place(asset, position, length, route, distance_m, weather)
        return self.move("unplanned")

    def move(self, action: str, seen: Place | None = None) -> Place:
        """Apply `next`, `previous`, `skip` or `unplanned`, and return the new place.

        If another route was loaded since the crew saw `seen`, only take them to its start.
        """
        with self._database.transaction():
            route, position, length = self._cursor()
            if seen and seen.route != route:
                return self.place()
            if action == "unplanned" or (not route and action != "previous"):
                self._add_unplanned(self._stop(route, position) if route else None)
            elif route:
                position = min(max(position + self._step(action, route, position), 1), length)
                self._database.run("UPDATE routes SET position = ? WHERE id = ?", position, route)
                self._database.put("unplanned", None)
            return self.place()

    def set_conditions(self, distance_m: int | None, weather: str | None) -> None:
        """Store the distance and weather, for this asset and the later ones."""
        self._database.put("conditions", (distance_m, weather))

    def inspected(self, route: str, asset: str) -> bool:
        """Tell whether the asset has a record from that route."""
        query = "SELECT 1 FROM inspections WHERE asset = ? AND json_extract(record, '$.route') = ?"
        return bool(self._database.run(query, asset, route))

    def _step(self, action: str, route: str, position: int) -> int:
        if self._database.get("unplanned"):
            # Come back to the asset that was left, unless it is done.
            done = self.inspected(route, self._stop(route, position).name)
            return int(done and action != "previous")
        if action == "skip":
            statement = "UPDATE stops SET skipped = 1 WHERE route = ? AND position = ?"
            self._database.run(statement, route, position)
        return {"next": 1, "skip": 1, "previous": -1}[action]

    def _add_unplanned(self, near: Asset | None) -> None:
        count = (self._database.get("unplanned count") or 0) + 1
        self._database.put("unplanned count", count)
        # The random part keeps two probes' assets apart when their folders are merged.
        name = f"Unplanned {count}-{os.urandom(3).hex()}"
        notes = f"Added by the crew while the route stood at {near.name}" if near else ""
        self._database.put("unplanned", {"name": name, "notes": notes})

    def _cursor(self) -> tuple[str, int, int]:
        rows = self._database.run(
            "SELECT id, position, (SELECT max(position) FROM stops WHERE route = id) "
            "FROM routes ORDER BY number DESC LIMIT 1"
        )
        return rows[0] if rows else ("", 0, 0)

    def _stop(self, route: str, position: int) -> Asset:
        query = "SELECT asset FROM stops WHERE route = ? AND position = ?"
        return Asset(**json.loads(self._database.run(query, route, position)[0][0]))
