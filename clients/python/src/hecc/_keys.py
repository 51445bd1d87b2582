"""Keeps the keys for each program and server between runs, where only their owner can read them."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ._errors import HeccError
from ._process import flags


def default_folder() -> Path:
    if chosen := os.environ.get("HECC_KEYS"):
        return Path(chosen)
    data = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_DATA_HOME")
    return Path(data or Path.home() / ".local" / "share", "hecc", "keys")


def folder_for(program: bytes, server: str) -> Path:
    """No server meets a key that another has seen, nor under another file than its own, whichever ID that claims."""
    address = server.removeprefix("https://").removesuffix("/")
    return Path(hashlib.sha256(program).hexdigest(), hashlib.sha256(os.fsencode(address)).hexdigest())


def key_flags(folder: Path, keygen: Callable[[list[str]], object]) -> list[str]:
    """Returns the flags that name the keys in a folder. If there is none, keygen gets the flags to make them with."""
    if not folder.exists():
        for above in (folder.parent.parent, folder.parent):
            above.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The folder appears whole, so processes that start together all use the keys of the first to finish.
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder.parent) as scratch:
            draft = Path(scratch, "keys")
            draft.mkdir(mode=0o700)
            keygen(_flags(draft))
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
    if sys.platform != "win32" and folder.stat().st_uid != os.geteuid():
        raise HeccError(
            f"{folder} belongs to another user, who could decrypt your inputs", "name a folder of your own with keys="
        )
    if not all((folder / name).exists() for name in ("secret.key", "eval.keys")):
        raise HeccError(f"{folder} lacks secret.key or eval.keys", "remove the folder, and new keys are made")
    return _flags(folder)


def _flags(folder: Path) -> list[str]:
    return flags(secret=folder / "secret.key", keys=folder / "eval.keys")
