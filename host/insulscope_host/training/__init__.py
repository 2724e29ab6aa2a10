"""From labelled recordings to a checked int8 model."""
