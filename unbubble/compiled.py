"""Numba, for the few loops that NumPy could only run with large temporaries or hundreds of small calls.

Each is compiled on first use and kept on disk. That cache follows only a function's own file, so a compiled function
calls none from another. Nothing checks its indices unless NUMBA_BOUNDSCHECK=1.
"""

from collections.abc import Callable

import numba

FREE_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz"}
"""Sums may be vectorised. Infinities keep their meaning."""


def compiled[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """It runs without the interpreter's lock."""
    return numba.njit(function, cache=True, nogil=True, error_model="numpy", fastmath=FREE_ARITHMETIC)
