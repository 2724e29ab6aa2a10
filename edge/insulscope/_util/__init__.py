"""Small utilities that know nothing of insulators."""
