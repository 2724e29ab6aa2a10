import numpy as np
import pytest

from insulscope.recordings.facts import stated_rate_hz
from insulscope.recordings.timing import measure
from tests.recordings.files import read, refusal, saved


def timing(stamps):
    return measure(lambda: iter(np.array_split(stamps, 3)), None)


@pytest.mark.parametrize("rate_hz", [666.7, 800, 960, 1000, 1024, 3000, 5000, 12_800, 44_100])
@pytest.mark.parametrize("decimals", [2, 3, 4, 6])
@pytest.mark.parametrize("start_s", [0, 17.30041])
def test_rounded_stamps_give_the_true_rate(rate_hz, decimals, start_s):
    found = timing((start_s + np.arange(round(20 * rate_hz)) / rate_hz).round(decimals))
    assert (found.rate_hz, found.gaps) == (rate_hz, [])


@pytest.mark.parametrize("rate_hz", [800, 3000, 5000])
def test_stamps_may_lose_digits_as_they_grow(rate_hz):
    exact = np.arange(0, 130, 1 / rate_hz)
    six_digits = np.select(
        [exact < 10, exact < 100], [exact.round(5), exact.round(4)], exact.round(3)
    )
    for stamps in (six_digits, (exact + 2000).astype(np.float32).astype(np.float64)):
        found = timing(stamps)
        assert (found.rate_hz, found.gaps) == (pytest.approx(rate_hz, rel=1e-5), [])


def test_whole_second_stamps_give_the_rate():
    assert timing(np.floor(0.63 + np.arange(30_000) / 1000)).rate_hz == 1000


@pytest.mark.parametrize(("rate_hz", "decimals"), [(1000, 3), (666.7, 3), (5000, 4), (3000, 6)])
@pytest.mark.parametrize("lost", [1, 7, 30_000])
def test_gaps_are_found_and_measured(rate_hz, decimals, lost):
    kept = np.r_[0:4000, 4000 + lost : 9000 + lost, 9002 + lost : 15_000 + lost]
    found = timing((kept / rate_hz).round(decimals))
    assert found.rate_hz == pytest.approx(rate_hz, rel=1e-4)
    assert found.gaps == [(4000, pytest.approx(lost, rel=1e-4)), (9000, 2)]


def test_regular_losses_are_not_taken_for_a_lower_rate():
    kept = np.flatnonzero(np.arange(10_000) % 25 != 10)
    found = timing((kept / 5000).round(4))
    assert (found.rate_hz, len(found.gaps)) == (5000, 400)


def test_slight_jitter_is_even_sampling():
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, 10_000)
    found = timing((np.arange(10_000) + jitter) / 2000)
    assert (found.rate_hz, found.gaps) == (2000, [])


@pytest.mark.parametrize(
    "steps",
    [
        np.random.default_rng(0).uniform(0.6, 1.4, 5000),
        np.random.default_rng(0).exponential(1, 5000),
        np.repeat([1, 1.25], 2500),
        np.repeat([1, 2], 2500),
        np.r_[np.ones(2500), -2000, np.ones(2500)],
    ],
)
def test_uneven_sampling_has_no_rate(steps):
    found = timing(np.cumsum(steps) / 5000)
    assert found.rate_hz is None
    assert found.fault


def stamped(folder, stamps):
    return saved(folder, "time (s),I (mA)\n" + "".join(f"{t},{n}\n" for n, t in enumerate(stamps)))


def test_a_gap_is_read_as_missing_samples_even_with_a_rate(tmp_path):
    path = stamped(tmp_path, np.r_[0:300, 900:1000] / 1000)
    expected = np.r_[0:300, np.full(600, np.nan), 300:400]
    np.testing.assert_array_equal(read(path)[1], expected)
    np.testing.assert_array_equal(read(path, rate_hz=2000)[1], expected)


def test_uneven_and_endless_files_are_refused(tmp_path):
    assert "unevenly" in refusal(stamped(tmp_path, np.arange(400) ** 1.5 / 1e5))
    assert "backwards at sample 301" in refusal(stamped(tmp_path, np.r_[0:300, 0:300] / 1000))
    assert "jumps" in refusal(stamped(tmp_path, np.r_[0:300, 1e12] / 1000))


@pytest.mark.parametrize(
    ("key", "value", "rate_hz"),
    [
        ("Delta_X", "0.000333", 3000),
        ("Delta_X", "0.001500", pytest.approx(666.667)),
        ("Sample Interval (ms)", "0,2", 5000),
        ("Sampling Frequency (Hz)=", "500", 500),
        ("Sample Rate", "2.5MSa/s", 2.5e6),
        ("fs_khz", "48", 48_000),
        ("Frequency", "50", None),
        ("Rate", "5 kV/s", None),
    ],
)
def test_stated_rates(key, value, rate_hz):
    assert stated_rate_hz([(key, value)]) == rate_hz
