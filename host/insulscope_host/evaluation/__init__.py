"""The evaluation harness: scores models on labelled recordings, with confidence intervals."""
