"""Seeded physical models of what each sensor picks up from an insulator."""

from insulscope.simulator.dataset import write_dataset
from insulscope.simulator.designs import Recording, design
from insulscope.simulator.leakage import LeakageScene
from insulscope.simulator.scene import Scene
from insulscope.simulator.ultrasound import HeterodyneScene, UltrasoundScene

__all__ = [
    "HeterodyneScene",
    "LeakageScene",
    "Recording",
    "Scene",
    "UltrasoundScene",
    "design",
    "write_dataset",
]
