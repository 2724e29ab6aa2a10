"""The phases of the handheld's application."""

LIVE = "live"
MEASURING = "measuring"
RESULT = "result"
SAVING = "saving"
SAVED = "saved"
PROBE = "probe"
SHUTDOWN = "shutdown"

# The Pi's modes that have a screen of their own.
OF_MODE = {"probe_check": PROBE, "probe_baseline": PROBE, "shutdown": SHUTDOWN}
