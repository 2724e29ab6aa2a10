"""Names for the array types that the signal chain passes round."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Reals = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]
Spectra = NDArray[np.complex64]
Flags = NDArray[np.bool_]
