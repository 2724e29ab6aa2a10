import numpy as np

from insulscope.models.confidence import labels_of
from insulscope.windows.windowing import Windower


def features_of(front_end, stream, samples, block=None):
    windower, extract = Windower(stream), front_end.extractor(stream)
    samples, block = np.asarray(samples, np.float32), block or len(samples)
    blocks = (samples[at : at + block] for at in range(0, len(samples), block))
    return np.concatenate([extract(run.windows) for each in blocks for run in windower.push(each)])


def votes_of(model, stream, samples):
    """Return (target, window) votes, sure or not."""
    features = features_of(model.card.front_end, stream, samples)
    return labels_of(np.array([ballots.votes for ballots in model.ballots(features)]))


def current(seconds, rate_hz, peak_ma=1.0, third=0.1, mains_hz=50.0, seed=0):
    phases = 2 * np.pi * mains_hz * np.arange(round(seconds * rate_hz)) / rate_hz + seed
    noise = np.random.default_rng(seed).normal(0, 0.01, len(phases))
    return peak_ma * (np.sin(phases) + third * np.sin(3 * phases) + noise)
