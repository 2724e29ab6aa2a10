"""The words that the handheld, the Pi and stored records share. Changing one changes a format."""

ULTRASOUND = "ultrasound"
HETERODYNE = "heterodyne"
LEAKAGE = "leakage"
SENSORS = (ULTRASOUND, HETERODYNE, LEAKAGE)

# The status of a window, or of a whole measurement.
OK = "ok"
SILENT = "silent"
CLIPPED = "clipped"
MISSING_SAMPLES = "missing samples"
NO_CURRENT = "no current: lead open or line dead"
NO_ULTRASOUND = "no ultrasound"
CUT_OFF = "cut off"
UNDECLARED_DC = "no current but DC: is this a DC line?"
TOO_SHORT = "too short"

# A search with a floor over this, in dBFS, was made in noise: some 10 dB over a quiet site.
POOR_FLOOR_DBFS = {ULTRASOUND: -68, HETERODYNE: -50}

WEATHERS = ("dry", "humid", "fog", "rain", "snow", "ice")

# The check that compares a leakage current with the site's limits.
CURRENT = "current"
