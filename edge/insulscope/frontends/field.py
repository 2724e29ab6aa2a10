"""What the field front ends share: a flat row of features, most of them natural logs."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.frontends import FrontEnd


@dataclass(frozen=True)
class FieldFrontEnd(FrontEnd):
    """Standardises each feature, so that all make good use of the one int8 scale."""

    # Taken from the training part. While they are empty, the features pass unchanged.
    centres: tuple[float, ...] = field(default=(), kw_only=True)
    spreads: tuple[float, ...] = field(default=(), kw_only=True)

    @cached_property
    def _scaling(self) -> tuple[Floats, Floats]:
        gains = np.reciprocal(np.array(self.spreads or 1, np.float32))
        return np.array(self.centres or 0, np.float32), gains

    def encode(self, features: Floats) -> Floats:
        """Return the standardised features."""
        centres, gains = self._scaling
        return (features - centres) * gains
