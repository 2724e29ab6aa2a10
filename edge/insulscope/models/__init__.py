"""Loads trained models, and chooses those that apply to a stream."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from insulscope.errors import UserError
from insulscope.models.model import Model
from insulscope.sensors import Sensor, StreamFormat

__all__ = ["DEMO", "Model", "demo_model", "demo_path", "load_model", "models_for"]

DEMO = "demo"
# Four times the largest that we train, which is AlexNet.
_LARGEST_BYTES = 256 << 20


def load_model(path: Path | str) -> Model:
    """Return the model in a file, or raise UserError. An unchanged file is loaded only once."""
    try:
        status = Path(path).stat()
        if status.st_size > _LARGEST_BYTES:
            raise UserError(f"{path} is far too large to be an insulscope model.")
        return _load(Path(path), (status.st_ino, status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise UserError(f"Cannot read the model {path}: {error.strerror}.") from None


@lru_cache(maxsize=16)
def _load(path: Path, file_version: tuple[int, ...]) -> Model:
    return Model(path.read_bytes(), str(path))


def demo_path(sensor: Sensor) -> Path:
    """Return where the sensor's bundled model is kept, if it has one."""
    return Path(__file__).parent / "bundled" / f"{sensor}.tflite"


@lru_cache
def demo_model(sensor: Sensor) -> Model | None:
    """Return the sensor's bundled model, which was trained on the simulator."""
    path = demo_path(sensor)
    return Model(path.read_bytes(), "the demo model") if path.is_file() else None


def models_for(stream: StreamFormat, requested: Sequence[str]) -> list[Model]:
    """Return the models at the requested paths, where `demo` names the bundled one.

    With none requested, only a simulated stream gets the bundled model, and only if it suits.
    """
    if not requested:
        demo = demo_model(stream.sensor) if stream.simulated else None
        return [demo] if demo and not demo.why_unsuited(stream) else []
    models = []
    for name in dict.fromkeys(requested):
        model = demo_model(stream.sensor) if name == DEMO else load_model(name)
        if model is None:
            raise UserError(
                f"There is no demo model for {stream.sensor}. Make a model with `insulscope train`."
            )
        models.append(model)
    return models
