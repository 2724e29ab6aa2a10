"""What a deployment runs on the Pi: the self-check, and the handheld's firmware installer."""
