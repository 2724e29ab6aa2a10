"""Logs what reaches the panel's wires, a line an event, for tests/firmware/controller.py."""

from binascii import b2a_base64

from insulscope_handheld.st7789 import St7789


def log(name):
    return lambda value: print(name, value)


def log_bytes(data):
    print("spi", b2a_base64(data).decode().strip())


def logged_panel():
    return St7789(log_bytes, log("cs"), log("dc"), log("reset"), log("sleep"))
