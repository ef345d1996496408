"""The Python API. The command line and the HTTP service are thin layers over it."""

from unbubble.api.app import Unbubble

__all__ = ["Unbubble"]
