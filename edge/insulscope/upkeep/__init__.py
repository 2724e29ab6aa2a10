"""What a deployment runs next to the hardware: the self-check, and the handheld's installer."""
