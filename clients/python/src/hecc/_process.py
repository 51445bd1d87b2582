"""Runs a Go program, and turns what it says into progress, warnings and errors."""

import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ._commands import executable
from ._errors import HINT_LEAD, FlaggedWarning, HeccError, HeccWarning
from ._progress import Show, display

StrPath = str | os.PathLike[str]

_STATUS_FLAGGED = 3
_SECONDS_TO_CLEAN_UP = 5

_PROGRESS = re.compile(r"(?:hecc: )?(.* \([\dhms]+s\)(?:, .*)?|[a-z ]+: [\dhms]+s(?:, .*)?|asking again .*|calibrating with .*)")
_WARNING = re.compile(r"^(?:hecc: )?warning: (.*(?:\n  .*)*)", re.MULTILINE)
_SPEAKER = re.compile(r"^hecc(?:-client(?: \w+)?)?: ", re.MULTILINE)
_USAGE = re.compile(r"\n  usage: .*|\n  hint: see hecc \w+ --help")


def flags(**options: object) -> list[str]:
    """Spells keyword arguments as flags. None and False are left out, and a list repeats its flag."""
    words = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return words


class Call:
    """One call of the package: its private folder, its progress, and what the programs warned of."""

    def __init__(self, folder: Path, show: Show) -> None:
        self.folder = folder
        self.show = show
        self.warnings: list[HeccWarning] = []

    def write(self, name: str, content: bytes) -> Path:
        path = self.folder / name
        path.write_bytes(content)
        return path

    def run(self, program: str, *arguments: str) -> bytes:
        """Returns the program's standard output."""
        with tempfile.TemporaryFile(dir=self.folder) as output:
            status, said = self._wait_for([os.fspath(executable(program)), *arguments], output.fileno())
            # The user knows nothing of the files in the folder, and they are gone when the message is read.
            said = re.sub(re.escape(f"{self.folder}{os.sep}") + r"(\w+)(\.\w+)?", r"\1", said)
            self.warnings += [HeccWarning(*text.split(HINT_LEAD)) for text in _WARNING.findall(said)]
            last_words = _USAGE.sub("", _SPEAKER.split(said)[-1]).strip().split(HINT_LEAD)
            if status == _STATUS_FLAGGED:
                self.warnings.append(FlaggedWarning(*last_words, "do not tell the server which, or send them again unchanged"))
            elif status < 0:
                raise HeccError(f"{program} was ended by signal {-status}")
            elif status != 0:
                raise HeccError(*last_words)
            output.seek(0)
            return output.read()

    def _wait_for(self, command: list[str], output: int) -> tuple[int, str]:
        # In a session of its own the child gets one signal, from here. A second would cut short its cancelling of jobs.
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as child:
            try:
                lines = []
                for line in child.stderr or ():
                    lines.append(line)
                    if "warning: " not in line and (progress := _PROGRESS.fullmatch(line.rstrip())):
                        self.show(progress[1])
                return child.wait(), "".join(lines)
            finally:
                _end(child)


def _end(child: "subprocess.Popen[str]") -> None:
    try:
        child.terminate()
        child.wait(_SECONDS_TO_CLEAN_UP)
    except subprocess.TimeoutExpired:
        pass
    finally:
        child.kill()
        child.wait()


@contextmanager
def calling(progress: bool | Show) -> Iterator[Call]:
    """Gives a Call, and at its end removes the folder and issues the warnings at the user's line."""
    heard: list[HeccWarning] = []
    try:
        with tempfile.TemporaryDirectory(prefix="hecc-") as folder, display(progress) as show:
            call = Call(Path(folder), show)
            heard = call.warnings
            yield call
    finally:
        for warning in heard:
            # Python shows a warning once for each line of code, and each call's flagged rows are news.
            frame = sys._getframe(3)  # above this generator, its context manager and the public function
            warnings.warn_explicit(
                warning, type(warning), frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__")
            )
