"""Finds bad power-line insulators from their ultrasound or leakage current."""

__version__ = "0.1.0"
