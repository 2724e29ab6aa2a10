import re
from pathlib import Path
from xml.etree import ElementTree

from insulscope.service.port import PICO_USB_ID
from insulscope.settings import load_settings
from insulscope_handheld import pins
from insulscope_host.deploy.flashing import SETTLE_S

HARDWARE = Path(__file__).parents[3] / "hardware"
# The GPIO at each pin of the Pico's header, from pin 1.
HEADER = "0 1 - 2 3 4 5 - 6 7 8 9 - 10 11 12 13 - 14 15 16 17 - 18 19 20 21 - 22"
GPIO = {f"display {name}": number for name, number in pins.DISPLAY.items()}
GPIO |= {f"button {name}": number for name, number in pins.BUTTONS.items()}
GPIO["buzzer"] = pins.BUZZER
WIRED = {(name, str(gpio), str(HEADER.split().index(str(gpio)) + 1)) for name, gpio in GPIO.items()}


def text_of(name):
    return (HARDWARE / name).read_text("utf-8")


def test_the_pin_table_is_the_firmwares():
    assert set(re.findall(r"\| ([a-z ]+) \| GP(\d+) \| (\d+) \|", text_of("README.md"))) == WIRED


def test_the_diagram_is_the_firmwares():
    labels = ElementTree.fromstring(text_of("wiring.svg")).findall("{*}text")
    drawn = re.findall(r"GP(\d+)\npin (\d+)\n(.+)", "\n".join(label.text for label in labels))
    assert {(name, gpio, pin) for gpio, pin, name in drawn} == WIRED


def test_the_leakage_inputs_settings_give_its_range(tmp_path):
    page = text_of("leakage-input.md")
    (path := tmp_path / "site.toml").write_text(page.split("```")[1].removeprefix("toml"), "utf-8")
    leakage = load_settings(path).leakage
    assert f"spans ±{leakage.range_v * leakage.ma_per_v:g} mA" in page


def test_the_udev_rules_name_the_port_that_the_service_looks_for():
    match = 'ATTRS{{idVendor}}=="{:04x}", ATTRS{{idProduct}}=="{:04x}"'.format(*PICO_USB_ID)
    assert f'{match}, ENV{{ID_MM_DEVICE_IGNORE}}="1"' in text_of("system/70-insulscope.rules")


def test_a_new_release_is_watched_for_longer_than_its_watchdog():
    assert int(re.search(r"WatchdogSec=(\d+)", text_of("system/insulscope.service"))[1]) < SETTLE_S
