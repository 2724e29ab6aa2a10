"""Pictures of signals, and the HTML shell that reports share."""
