"""Detectors built on physics, which need no trained model."""
