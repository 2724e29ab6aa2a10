"""Labelled recordings: finding and checking them, choosing targets, and splitting them."""

from insulscope_host.datasets.dataset import Dataset, Entry
from insulscope_host.datasets.loading import load_dataset
from insulscope_host.datasets.targets import Target, choose_targets

__all__ = ["Dataset", "Entry", "Target", "choose_targets", "load_dataset"]
