"""The two ways to split a dataset, as options and JSON name them."""

BY_SPECIMEN, BY_WINDOW = PROTOCOLS = ("specimen", "paper")
