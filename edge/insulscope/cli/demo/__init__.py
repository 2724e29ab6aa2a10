"""A simulated patrol through the real service and the real firmware."""
