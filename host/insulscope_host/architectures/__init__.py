"""The kinds of model that can be trained. Each is a module, loaded only when it is wanted."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from insulscope.errors import UserError
from insulscope.sensors import Sensor

if TYPE_CHECKING:
    from insulscope_host.architectures.base import Architecture, TrainingOptions

# The module and the class for each name and sensor.
_CLASSES = {
    "field": {
        Sensor.ULTRASOUND: ("field", "FieldNetwork"),
        Sensor.HETERODYNE: ("field", "FieldNetwork"),
        Sensor.LEAKAGE: ("field", "FieldNetwork"),
    },
    "paper": {
        Sensor.ULTRASOUND: ("paper_ultrasound", "PaperMlp"),
        Sensor.HETERODYNE: ("paper_ultrasound", "PaperMlp"),
        Sensor.LEAKAGE: ("paper_leakage", "PaperCnn"),
    },
    "paper-linear": {Sensor.ULTRASOUND: ("paper_ultrasound", "LinearPaperMlp")},
    "alexnet": {Sensor.LEAKAGE: ("image", "AlexNet")},
    "googlenet": {Sensor.LEAKAGE: ("image", "GoogLeNet")},
    "resnet50": {Sensor.LEAKAGE: ("image", "ResNet50")},
}
NAMES = tuple(_CLASSES)


def load_architecture(name: str, sensor: Sensor, options: TrainingOptions) -> Architecture:
    """Return the named architecture, set up for this sensor."""
    if sensor not in _CLASSES.get(name, {}):
        choices = ", ".join(known for known in NAMES if sensor in _CLASSES[known])
        raise UserError(f"There is no architecture {name!r} for {sensor}. Choose from: {choices}.")
    module, class_name = _CLASSES[name][sensor]
    make = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    architecture: Architecture = make(name, sensor, options)
    return architecture
