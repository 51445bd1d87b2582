"""The Go programs that the package carries, and the commands that stand for them."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn


def executable(name: str) -> Path:
    return Path(__file__).parent / "bin" / (f"{name}.exe" if sys.platform == "win32" else name)


def _become(name: str) -> NoReturn:
    path = executable(name)
    if sys.platform == "win32":  # where exec returns to the shell at once
        sys.exit(subprocess.call([path, *sys.argv[1:]]))
    os.execv(path, [name, *sys.argv[1:]])


def hecc() -> NoReturn:
    _become("hecc")


def hecc_client() -> NoReturn:
    _become("hecc-client")
