import numpy as np
import pytest

from tests.sources.devices import Mcc, Ni, current_ma


def test_mcc_volts_become_milliamperes_across_the_end_of_its_ring(attach, watch):
    seen = watch(
        attach(Mcc), shunt_ohms=None, transformer_v_per_a=25, amplifier_gain=2, rate_hz=9000
    )
    samples = seen.samples(6)
    assert seen.source.stream.rate_hz == pytest.approx(40e6 / 4444)
    assert seen.source.stream.full_scale == 100
    np.testing.assert_allclose(samples, 2 * current_ma()[: len(samples)], rtol=1e-6)


def test_ni_is_set_up_as_the_settings_say(attach, watch):
    from nidaqmx.constants import AcquisitionType, TerminalConfiguration

    daq = attach(Ni)
    seen = watch(daq, device="", channel=2, range_v=2.5, rate_hz=666.7)
    samples = seen.samples(2)
    np.testing.assert_allclose(samples, current_ma()[: len(samples)], rtol=1e-6)
    channel = daq.servicer.channel
    assert (channel.physical_channel, channel.min_val, channel.max_val) == ("Dev1/ai2", -2.5, 2.5)
    assert channel.terminal_config_raw == TerminalConfiguration.DIFF.value
    assert daq.servicer.timing.sample_mode_raw == AcquisitionType.CONTINUOUS.value
    assert seen.source.stream.rate_hz == daq.servicer.rate_hz != 666.7


def test_a_missing_driver_says_what_to_install(attach, watch, monkeypatch):
    ni, mcc = attach(Ni), attach(Mcc)
    monkeypatch.delenv("LD_LIBRARY_PATH")
    local, bare = watch(ni, server=""), watch(mcc)
    assert "leakage.server" in local.fault("NI driver not installed").fix
    assert "libuldaq" in bare.fault("MCC driver not installed").fix


def test_another_daq_is_not_taken_for_the_named_one(attach, watch):
    assert "01D97CFA" in watch(attach(Mcc), device="0123ABCD").fault("not found").fix
