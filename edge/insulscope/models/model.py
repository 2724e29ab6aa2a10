"""A loaded model, and the same at work on one stream."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from insulscope._util.arrays import Floats
from insulscope._util.decoding import DecodingError
from insulscope.errors import UserError
from insulscope.frontends import Extractor
from insulscope.models import container
from insulscope.models.card import Card
from insulscope.models.confidence import confident_votes
from insulscope.models.runtime import Int8Network
from insulscope.models.trained_range import TOO_NOISY, noise_dbfs
from insulscope.sensors import Sensor, StreamFormat
from insulscope.voting import Ballots, Check, Voter, VoterFactory
from insulscope.windows import SoundWindows, Windows
from insulscope_handheld.double_check import UNFAMILIAR, UNSURE, label_of


def output_columns(label_counts: Iterable[int]) -> list[slice]:
    """Return where each target's probabilities lie in a network's output."""
    return [slice(*ends) for ends in pairwise(accumulate(label_counts, initial=0))]


class Model:
    """The content of one model file. It can serve many streams."""

    def __init__(self, content: bytes, name: str = "the model") -> None:
        """Raise UserError, calling the model by `name`, unless the content is a sound model."""
        self.content, self.name = content, name
        stored = container.unpack(content, name)
        try:
            self.card = Card.from_json(stored)
            self._columns = output_columns(len(check.labels) for check in self.card.checks)
            self._network = Int8Network(content)
            # A trial finds any part that does not fit the others.
            trial = self.ballots(np.zeros((1, *self.card.front_end.feature_shape), np.float32))
            if self._network.output_shape[0] < self._columns[len(trial) - 1].stop:
                raise ValueError("too few outputs")
        except DecodingError as error:
            raise UserError(f"{name} {container.DAMAGED} In its card: {error}.") from None
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
            raise UserError(f"{name} {container.DAMAGED}") from None

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes, str]]:
        # An interpreter cannot be sent to a worker process, but the file can.
        return Model, (self.content, self.name)

    def why_unsuited(self, stream: StreamFormat) -> str | None:
        """Return why the model cannot judge this stream, or None if it can."""
        sensor, lowest_hz = self.card.sensor, self.card.front_end.lowest_rate_hz
        if stream.sensor is not sensor:
            return (
                f"{self.name} is for {sensor}, and this signal is {stream.sensor}. "
                f"Use a model trained with --sensor {stream.sensor}."
            )
        if not self.card.front_end.accepts_rate(stream.rate_hz):
            return (
                f"The sample rate of {stream.rate_hz:g} Hz is too low for {self.name}, which needs "
                f"{lowest_hz:g} Hz. Record faster, or train a model on recordings of this rate."
            )
        return None

    def distance_objection(self, distance_m: float | None) -> str | None:
        """Return why the model cannot give its normal label at that distance, or None if it can."""
        is_sound = self.card.sensor is not Sensor.LEAKAGE
        return self.card.data.trained_range.distance_objection(distance_m) if is_sound else None

    def at(self, distance_m: float | None) -> VoterFactory:
        """Return the model for a signal that was recorded at that distance, if that is known."""
        return _ModelAtDistance(self, distance_m)

    def voter(self, stream: StreamFormat, distance_m: float | None = None) -> Voter:
        """Return a voter with state of its own, or raise UserError if the stream does not suit."""
        if reason := self.why_unsuited(stream):
            raise UserError(reason)
        return _ModelVoter(self, stream, self.card.front_end.extractor(stream), distance_m)

    def ballots(self, features: Floats) -> list[Ballots]:
        """Return each target's votes on the features of some windows."""
        outputs = self._network(self.card.front_end.encode(features))
        gate = self.card.gate
        familiar = gate.is_familiar(features, outputs).tolist() if gate else [True]
        ballots = []
        for check, columns in zip(self.card.checks, self._columns, strict=True):
            probabilities = outputs[:, columns]
            # The papers' models have no gate, and take every vote as sure.
            if gate:
                votes = confident_votes(probabilities, check.normal)
            else:
                votes = probabilities.argmax(axis=1).tolist()
            if not all(familiar):
                pairs = zip(votes, familiar, strict=True)
                votes = [vote if is_familiar else UNFAMILIAR for vote, is_familiar in pairs]
            ballots.append(Ballots(votes, probabilities))
        return ballots

    def withhold_out_of_range(
        self, ballots: list[Ballots], noise_dbfs: Floats, distance_m: float | None
    ) -> None:
        """Make the normal votes unsure where the sound is out of range, so that none confirms."""
        pairs = list(zip((check.normal for check in self.card.checks), ballots, strict=True))
        if doubt := self.distance_objection(distance_m):
            rows = list(range(len(noise_dbfs)))
        else:
            doubt = TOO_NOISY
            # Where a target is sure of a fault, the loud sound is the fault's own.
            rows = [
                row
                for row in self.card.data.trained_range.is_too_noisy(noise_dbfs)
                .nonzero()[0]
                .tolist()
                if not any(n is not None and 0 <= each.votes[row] != n for n, each in pairs)
            ]
        for normal, each in pairs:
            for row in rows:
                if normal is not None and label_of(each.votes[row]) == normal:
                    each.votes[row], each.doubt = UNSURE - normal, doubt


@dataclass(frozen=True)
class _ModelAtDistance:
    model: Model
    distance_m: float | None

    def voter(self, stream: StreamFormat) -> Voter:
        return self.model.voter(stream, self.distance_m)


@dataclass(frozen=True)
class _ModelVoter:
    model: Model
    stream: StreamFormat
    extract: Extractor
    distance_m: float | None

    @property
    def checks(self) -> tuple[Check, ...]:
        return self.model.card.checks

    def vote(self, windows: Windows) -> list[Ballots]:
        ballots = self.model.ballots(self.extract(windows))
        if isinstance(windows, SoundWindows):
            noise = noise_dbfs(windows, self.stream)
            self.model.withhold_out_of_range(ballots, noise, self.distance_m)
        return ballots
