"""Adds live recordings to a dataset."""
