"""Shows how far a long call has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Show = Callable[[str], object]


@contextmanager
def display(progress: bool | Show) -> Iterator[Show]:
    """Keeps one line up to date in a terminal or a notebook, and adds lines to a log."""
    if callable(progress):
        yield progress
    elif not progress or sys.stderr is None:
        yield lambda _: None
    elif not sys.stderr.isatty() and "ipykernel" not in sys.modules:
        yield lambda line: print("hecc:", line, file=sys.stderr, flush=True)
    else:
        width = 0

        def redraw(line: str) -> None:
            nonlocal width
            line = f"hecc: {line}"
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)

        try:
            yield redraw
        finally:
            if width:
                print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
