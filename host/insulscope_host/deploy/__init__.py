"""Puts releases on probes and handhelds, takes them back, and fetches inspections."""
