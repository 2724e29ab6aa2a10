"""Rebuilds the bundled demo models from the simulator: `python -m insulscope_host.demo_models`."""

import tempfile
from pathlib import Path

from insulscope._util.files import write_whole
from insulscope.models import demo_path, load_model
from insulscope.models.description import card_text
from insulscope.sensors import Sensor
from insulscope.simulator import design, write_dataset
from insulscope_host.datasets import load_dataset
from insulscope_host.training.workflow import prepare


def main() -> None:
    """Train a field model for each sensor that the papers use, and write it into the package."""
    designs = {
        # At 96 kHz the bands end below 48 kHz, so the model suits any ultrasonic microphone.
        Sensor.ULTRASOUND: design(
            Sensor.ULTRASOUND, specimens=60, seconds=1, rate_hz=96_000, distance_m=(0.4, 5)
        ),
        Sensor.LEAKAGE: design(Sensor.LEAKAGE, specimens=126, seconds=20),
    }
    for sensor, recordings in designs.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "simulator"
            write_dataset(folder, recordings)
            write_whole(demo_path(sensor), prepare(load_dataset(folder)).train().content)
        print(card_text(load_model(demo_path(sensor))), end="\n\n")


if __name__ == "__main__":
    main()
