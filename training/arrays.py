from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
"""Training mixes precisions freely. What ships is cast when it is written."""
