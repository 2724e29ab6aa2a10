"""Tells discharge from tones, buzz and fast pulse trains, whose envelopes can look the same.

Discharge is noise: its envelope repeats with the mains, but its waveform does not. Both tests
analyse the samples afresh, in frames at random times, which no pulse train can keep step with.
"""

import math

import numpy as np

from insulscope._util.arrays import Doubles, Floats, Spectra
from insulscope.detectors.sound.band_power import BandPower
from insulscope.detectors.sound.look_backs import HARMONICS, mains_waves, saturation
from insulscope.detectors.sound.rhythm import CLEAR_SCORE, Rhythm
from insulscope.detectors.sound.search import Candidate, Span
from insulscope.dsp.bands import STEP_RATE_HZ, STEPS_PER_WINDOW
from insulscope.dsp.envelopes import LOOK_BACK_STEPS

# Real lines keep nearly all their size in the new frames, and aliases none of it.
_LEAST_KEPT_SHARE = 0.45
_SUSPECT_KEPT_SHARE = 0.65
# A repeating waveform may explain this share of the lines, and what noise adds to that.
_MOST_REPEATED_SHARE = 0.25
# What keeps its phase for two frames may explain this share, as a probe rings a little.
_MOST_NARROW_SHARE = 0.4
_TONE_DEPTH = 0.1
# The second and third strongest harmonics of sharp pulses have this much of the first's power.
_PULSED_SHARES = np.array([0.45, 0.15])


class Waveform:
    """A span's bands in frames at random times, and in frames that come a little later."""

    def __init__(self, span: Span, rhythm: Rhythm, bands: BandPower) -> None:
        self._span, self._judged = span, bands.judged
        windows = [window for each in span.look_backs for window in each.windows]
        # A gun's oscillator is not locked to the mains, so nothing that it hears repeats. And
        # what is left of a tone that was taken out can look like clicks.
        self._may_click = bands.is_ultrasound and all(each.gains is None for each in windows)
        samples = np.concatenate([window.samples for window in windows])
        steps = np.arange(len(windows) * STEPS_PER_WINDOW)
        step_samples = len(samples) / len(steps)
        ends = np.rint((steps + _jitter(len(steps))) * step_samples).astype(np.intp)
        unit = np.ones(len(bands.bank.centres_hz), np.float32)
        gains = np.array([unit if each.gains is None else each.gains for each in windows])
        scale = np.repeat(gains.T**-0.5, STEPS_PER_WINDOW, axis=1)
        now = bands.bank.amplitudes(samples, ends) * scale
        # (band, step)
        self._power: Floats = np.abs(now) ** 2
        # For a cycle of the mains, and of the leading line: the later power, and what repeats.
        self._later: list[tuple[Floats, Floats]] = []
        for harmonic in sorted({1, rhythm.lead}):
            period = round(step_samples * STEP_RATE_HZ / (harmonic * rhythm.frequency_hz))
            later = bands.bank.amplitudes(samples, ends + period) * scale
            products = later * now.conj()
            power = np.abs(later) ** 2
            self._later.append((power, _in_phase(products)))
            if harmonic == 1:
                # A buzz repeats with no turn of phase, which is surer than a faint one's estimate.
                self._later.append((power, products.real))
        # A whine whose pitch wanders repeats no cycle, but it keeps its phase from frame to frame.
        apart = math.ceil(bands.bank.frame_samples / step_samples / 2)
        later = bands.bank.amplitudes(samples, ends + round(2 * apart * step_samples)) * scale
        products = (later * now.conj()).reshape(len(now), len(span.look_backs), -1)
        kept = _in_phase(products).reshape(now.shape)
        self._next = np.roll(np.abs(later) ** 2, apart, axis=1), np.roll(kept, apart, axis=1)
        self._gains = np.stack([each.gains for each in span.look_backs], axis=1)
        self._waves = mains_waves(rhythm.frequency_hz * HARMONICS, len(span.look_backs))
        # The rough edges of a tone that pulses are left behind when it is taken out.
        none = np.zeros(STEPS_PER_WINDOW, np.float32)
        tone = np.concatenate(
            [none if each.tone_power is None else each.tone_power for each in windows]
        )
        is_lasting = np.count_nonzero(tone) > len(tone) / 2
        line = abs(tone @ self._waves[:, rhythm.lead - 1])
        self._has_pulsing_tone = is_lasting and line > _TONE_DEPTH * tone.sum()

    def other_source(
        self, candidate: Candidate, pooling: Floats, *, is_suspicious: bool
    ) -> str | None:
        """Return what makes a candidate's lines, if it is not broadband noise."""
        if self._has_pulsing_tone:
            return "a tone that pulses"
        bands, waves = (
            pooling[candidate.weighting],
            self._waves[:, np.array(candidate.harmonics) - 1],
        )
        weights = np.repeat(self._span.weights[:, candidate.weighting], LOOK_BACK_STEPS)
        found = self._span.envelope(candidate.weighting) @ waves

        def share(envelope: Floats) -> float:
            lines = ((envelope - envelope.mean()) * weights) @ waves
            return float(np.vdot(found, lines).real / np.vdot(found, found).real)

        now = np.maximum(self._pooled(self._power, bands), -1)
        if share(now * saturation(now)) < (
            _SUSPECT_KEPT_SHARE if is_suspicious else _LEAST_KEPT_SHARE
        ):
            return "a fast pulse train"
        by_noise = 0.6 / math.sqrt(candidate.score * candidate.limit)
        tests = [(*each, _MOST_REPEATED_SHARE / (1 + is_suspicious)) for each in self._later]
        if candidate.score >= CLEAR_SCORE:
            tests.append((*self._next, _MOST_NARROW_SHARE))
        for power, repeated, most in tests:
            both = (now + np.maximum(self._pooled(power, bands), -1)) / 2
            if share(self._pooled(repeated, bands) * saturation(both)) > most + by_noise:
                return None if self._are_clicks(repeated) else "tones or buzz"
        return None

    def _pooled(self, power: Floats, bands: Floats) -> Floats:
        power, gains = power[self._judged].reshape(self._gains.shape), self._gains
        used = np.flatnonzero(bands)
        power, gains = power[used], gains[used]
        power -= (np.einsum("bks,bks->bk", gains, power) / gains.sum(axis=2))[:, :, None]
        power *= gains
        pooled: Floats = bands[used] @ power.reshape(len(used), -1)
        return pooled

    def _are_clicks(self, repeated: Floats) -> bool:
        """Tell whether what repeats is sharp clicks: a spark can ring a probe alike every cycle.

        The spikes of a ground loop are sharp too, but their overtones fall from the lowest band.
        """
        level, total = repeated.mean(axis=1), repeated[self._judged].sum(axis=0)
        lines = np.sort(np.abs((total - total.mean()) @ self._waves) ** 2)[::-1]
        return self._may_click and bool(
            level[0] < 0.5 * level.max() and (lines[1:3] > _PULSED_SHARES * lines[0]).all()
        )


def _in_phase(products: Spectra) -> Floats:
    """Return the part of each row's products that has its usual phase. Noise has none."""
    total = np.sum(products / np.sqrt(np.abs(products) + 1e-30), axis=-1, keepdims=True)
    part: Floats = (products * np.exp(-1j * np.angle(total))).real
    return part


def _jitter(count: int) -> Doubles:
    """Return where each frame ends, in steps: anywhere within half a step of its usual place."""
    return np.random.default_rng(0).uniform(0.5, 1.5, count)
