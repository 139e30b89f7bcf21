"""Names for array types."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# Inside a plugin's equations: a JAX tracer when compiled, a plain array when not.
Array: TypeAlias = Any
# Whatever a plugin carries between trials: an array, or a tuple or dict of arrays.
State: TypeAlias = Any
