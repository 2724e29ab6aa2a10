"""The data folder: a SQLite database of routes, inspections and labels, and their evidence."""

from insulscope.store.patrol import Patrol, Place, Route
from insulscope.store.records import Asset, Inspection, Reading
from insulscope.store.store import Store

__all__ = ["Asset", "Inspection", "Patrol", "Place", "Reading", "Route", "Store"]
