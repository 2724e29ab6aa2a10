import pytest

from insulscope.dsp.air import absorption_db_per_m


def test_ultrasound_loses_what_another_implementation_of_the_standard_gives():
    assert absorption_db_per_m([40e3, 100e3]) == pytest.approx([1.3, 3.3], abs=0.03)


@pytest.mark.parametrize(
    ("temperature_c", "humidity_percent", "db_per_km"),
    [(10, 70, [3.7, 32.8]), (20, 70, [5.0, 22.9]), (30, 70, [7.4, 23.1]), (15, 20, [8.2, 88.8])],
)
def test_weather_changes_the_loss_as_iso_9613_tabulates(temperature_c, humidity_percent, db_per_km):
    loss = absorption_db_per_m([1000, 10**3.6], temperature_c, humidity_percent)
    assert 1000 * loss == pytest.approx(db_per_km, rel=0.015)
