import json

import numpy as np
import pytest

from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope_host.architectures import load_architecture
from insulscope_host.architectures.base import TrainingOptions
from insulscope_host.architectures.paper_leakage import shifted
from tests.host.harness.made import write_current, write_manifest


def network(name, shape, labels=3, **options):
    architecture = load_architecture(name, Sensor.LEAKAGE, TrainingOptions(**options))
    return architecture.network(shape, (labels,))


def test_every_output_size_of_table_1():
    model = network("paper", (256, 8, 3))
    rows = [
        (type(layer).__name__, *layer.output.shape[1:])
        for layer in model.layers
        if type(layer).__name__ not in ("BatchNormalization", "ReLU")
    ]
    expected = [("InputLayer", 256, 8, 3), ("Conv2D", 128, 8, 32), ("Conv2D", 128, 8, 32)]
    for height, before, filters in ((64, 32, 64), (32, 64, 96), (16, 96, 128)):
        expected += [("MaxPooling2D", height, 8, before), *[("Conv2D", height, 8, filters)] * 3]
        expected += [("Add", height, 8, filters)]
    assert rows == [*expected, ("GlobalAveragePooling2D", 128), ("Dropout", 128), ("Dense", 3)]
    kernels = [
        (*layer.kernel_size, layer.dilation_rate[0])
        for layer in model.layers
        if getattr(layer, "kernel_size", (1,))[0] > 1
    ]
    assert kernels == [(7, 1, 1), (5, 1, 2), (5, 1, 4), (7, 1, 8)]
    assert model.count_params() == 243_523


@pytest.mark.parametrize(
    ("name", "size", "millions"),
    [("alexnet", 227, 62.4), ("googlenet", 224, 7.0), ("resnet50", 224, 25.6)],
)
def test_the_image_networks_have_their_published_sizes(name, size, millions):
    parameters = network(name, (size, size, 3), labels=1000).count_params()
    assert parameters / 1e6 == pytest.approx(millions, abs=0.06)


def test_too_small_an_image_is_refused():
    with pytest.raises(UserError, match="--image-size must be from 32"):
        network("resnet50", (16, 16, 3), image_size=16)


def test_images_shift_up_to_two_pixels_in_frequency_and_one_in_time():
    images = np.zeros((300, 256, 8), np.float32)
    images[:, 100, 4] = 1
    _, rows, columns = np.nonzero(shifted(images, np.random.default_rng(0)))
    assert set(zip(rows - 100, columns - 4, strict=True)) == {
        (up, across) for up in range(-2, 3) for across in range(-1, 2)
    }


@pytest.mark.parametrize(
    ("name", "words", "image"),
    [
        ("paper", ["--epochs", 6], "256 × 8 × 3"),
        ("alexnet", ["--epochs", 3, "--image-size", 32], "32 × 32 × 3"),
    ],
)
def test_it_trains_exports_and_judges_a_faster_recording_on_the_edge(
    cli, tmp_path, name, words, image
):
    rows = ["file,icing,rate,unit"]
    for seed in range(4):
        write_current(tmp_path / f"{seed}.csv", seed, (0.1, 10)[seed % 2], 12, rate_hz=666.7)
        rows.append(f"{seed}.csv,{('ice-free', 'iced')[seed % 2]},666.7,mA")
    model = tmp_path / "icing.tflite"
    words = ["--architecture", name, *words, "--out", model, "--json"]
    trained = cli("train", write_manifest(tmp_path, *rows), *words)
    assert trained.status == 0, trained.err
    assert json.loads(trained.out)["settings"]["image"] == image
    for peak_ma, label in ((0.1, "ice-free"), (10, "iced")):
        write_current(tmp_path / "new.csv", 9, peak_ma, 6, rate_hz=1000)
        seen = cli(
            "inspect",
            tmp_path / "new.csv",
            "--rate",
            1000,
            "--unit",
            "mA",
            "--model",
            model,
            "--json",
        )
        assert json.loads(seen.out)["findings"]["icing"]["verdict"] == label
