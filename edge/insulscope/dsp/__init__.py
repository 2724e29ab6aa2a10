"""Signal processing: pure arithmetic on arrays, with no I/O."""
