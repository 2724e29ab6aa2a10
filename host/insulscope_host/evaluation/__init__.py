"""The harness: what a model's votes on labelled recordings show, and how far to trust it."""
