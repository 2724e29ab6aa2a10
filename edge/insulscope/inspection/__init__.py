"""Inspects recordings in files, and imports the results into the store."""
