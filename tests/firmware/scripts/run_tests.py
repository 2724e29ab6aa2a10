"""Runs the tests of modules that need nothing from pytest, and prints their names."""

import sys

for name in sys.argv[1:]:
    module = __import__("tests.firmware." + name, None, None, [name])
    for test in dir(module):
        if test.startswith("test_"):
            print(test)
            getattr(module, test)()
