"""The live service: reads the sources, runs the pipeline, and serves the handheld and store."""
