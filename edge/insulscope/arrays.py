"""Names for the array types that the signal chain passes round."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
