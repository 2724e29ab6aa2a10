"""One module for each subcommand.

A module's docstring is its help. It has `add_arguments(parser)` and `run(arguments) -> int`, and
imports whatever is heavy inside `run`, so that `--help` stays quick.
"""
