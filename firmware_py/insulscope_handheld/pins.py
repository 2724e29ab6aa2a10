"""The Pico's GPIO numbers: a Waveshare Pico-LCD-1.3, and a passive buzzer."""

SPI_BUS = 1
DISPLAY = {"dc": 8, "cs": 9, "sck": 10, "mosi": 11, "reset": 12, "backlight": 13}
# Each closes to ground.
BUTTONS = {
    "a": 15,
    "b": 17,
    "x": 19,
    "y": 21,
    "up": 2,
    "down": 18,
    "left": 16,
    "right": 20,
    "press": 3,
}
BUZZER = 22
