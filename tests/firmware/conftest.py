from tests.firmware.interpreter import micropython  # noqa: F401
