import numpy as np

from insulscope.cli import main
from insulscope.recordings.writing import write_recording
from insulscope.sensors import Sensor, StreamFormat
from insulscope.store import Store
from tests.detectors.sounds import RATE_HZ, buzz


def test_a_simulated_model_has_no_say_in_the_printed_or_the_stored_headline(tmp_path, capsys):
    stream = StreamFormat(Sensor.ULTRASOUND, RATE_HZ, 1.0)
    write_recording(tmp_path / "P1.wav", stream, [buzz(100, 2).astype(np.float32)])
    data = tmp_path / "data"
    main(["inspect", str(tmp_path / "P1.wav"), "--model", "demo", "--save", str(data)])

    assert "P1.wav: DISCHARGE" in capsys.readouterr().out
    with Store(data) as store:
        assert store.inspections()[0].readings[0].headline.title == "discharge"
