"""The live service: from the sources, through the pipeline, to the handheld and the store."""
