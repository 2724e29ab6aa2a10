"""The Pi's half of a deployment. It is sent with each session, and runs there as root.

A blank Pi has only the standard library, and the package is called `agent` there, so it imports
nothing else and its own modules by relative names.
"""
