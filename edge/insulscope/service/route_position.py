"""The crew's position on the route, cached so that the main loop never reads the disk."""

from collections.abc import Callable
from dataclasses import replace

from insulscope.service.store_worker import StoreWorker
from insulscope.store import Place, Store


class RoutePosition:
    """The current asset and its last result. `place` is None until the store has been read."""

    def __init__(
        self, worker: StoreWorker, warn: Callable[[str], None], *, simulated: bool
    ) -> None:
        self._worker, self._warn, self._simulated = worker, warn, simulated
        self.place: Place | None = None
        self.last_result = ""
        self.moving = False
        self._refreshing = False

    def move(self, action: str, then: Callable[[], None]) -> None:
        """Commit one of `protocol.MOVES`, and call `then` whether or not that worked."""
        self.moving, seen = True, self.place

        def moved(found: tuple[Place, str]) -> None:
            self.moving = False
            self._adopt(*found)
            then()

        def failed(reason: str) -> None:
            self.moving = False
            self._warn(f"not moved: {reason}")
            then()

        self._worker.submit(
            lambda store: self._with_result(store, store.patrol.move(action, seen)), moved, failed
        )

    def refresh(self, is_free: Callable[[], bool], changed: Callable[[], None]) -> None:
        """Pick up a route that another process has loaded, provided that `is_free()` holds."""
        if self._refreshing or self.moving:
            return
        self._refreshing, seen = True, self.place

        def read(store: Store) -> tuple[Place, str] | None:
            place = store.patrol.place()
            is_same = seen and (seen.route, seen.asset) == (place.route, place.asset)
            return None if is_same else self._with_result(store, place)

        def refreshed(found: tuple[Place, str] | None) -> None:
            self._refreshing = False
            if found and not self.moving and is_free():
                self._adopt(*found)
                changed()

        def failed(reason: str) -> None:
            self._refreshing = False
            self._warn(reason)

        self._worker.submit(read, refreshed, failed)

    def set_conditions(self, distance_m: int | None, weather: str | None) -> None:
        """Set the distance and weather for this and later assets, even if storing them fails."""
        if self.place and (distance_m, weather) != (self.place.distance_m, self.place.weather):
            self.place = replace(self.place, distance_m=distance_m, weather=weather)
            self._worker.submit(
                lambda store: store.patrol.set_conditions(distance_m, weather),
                lambda _: None,
                self._warn,
            )

    def refresh_result(self) -> None:
        """Read the current asset's last result again, after a save."""
        place = self.place

        def read(found: tuple[Place, str]) -> None:
            if self.place and self.place.asset == found[0].asset:
                self.last_result = found[1]

        if place:
            self._worker.submit(lambda store: self._with_result(store, place), read, self._warn)

    def _with_result(self, store: Store, place: Place) -> tuple[Place, str]:
        return place, store.last_result(place.asset.name, simulated=self._simulated)

    def _adopt(self, place: Place, last_result: str) -> None:
        if self.place and self.place.route == place.route:
            place = replace(place, distance_m=self.place.distance_m, weather=self.place.weather)
        self.place, self.last_result = place, last_result
