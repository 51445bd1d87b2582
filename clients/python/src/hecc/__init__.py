"""Compile ONNX models to run on encrypted inputs, and call their servers."""

from ._client import Client
from ._compile import compile
from ._errors import FlaggedWarning, HeccError, HeccWarning

__all__ = ["Client", "FlaggedWarning", "HeccError", "HeccWarning", "compile"]
