"""The handheld: protocol, double check, screens and boards, for MicroPython and CPython."""
