"""hecc-client, from Python."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from . import _keys
from ._errors import HeccError
from ._process import Call, StrPath, calling, flags

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from ._inputs import Samples


class Client:
    """Has a server evaluate one compiled model on inputs that it cannot read.

    `server` is HOST:PORT. `program` is a program.json or the folder that holds it, and is downloaded if left out.
    Say why the server is to be trusted with one of `policy`, `not_attested` and `simulated_enclave`.
    `token` is the token itself, `keys` is the folder for the keys of all programs, and `wait` and `timeout` are seconds.
    The other arguments are the flags of `hecc-client infer`.

    `description` holds the model's inputs and outputs, as `hecc-client describe --json` gives them.
    """

    def __init__(
        self,
        server: str,
        program: StrPath | None = None,
        *,
        policy: StrPath | None = None,
        not_attested: bool = False,
        simulated_enclave: bool = False,
        program_sha256: str | None = None,
        gateway: bool = False,
        ca: StrPath | None = None,
        token: str | None = None,
        collateral: StrPath | None = None,
        pccs: str | None = None,
        pccs_ca: StrPath | None = None,
        wait: float | None = None,
        timeout: float | None = None,
        keys: StrPath | None = None,
        progress: bool | Callable[[str], object] = True,
    ) -> None:
        if [policy is not None, bool(not_attested), bool(simulated_enclave)].count(True) != 1:
            raise HeccError(
                "give one of policy=FILE, not_attested=True and simulated_enclave=True",
                "a policy names the enclave that the server must be; not_attested accepts one that cannot prove what it runs",
            )
        self._token, self._progress = token, progress
        self._pins = flags(policy=_absolute(policy), program_sha256=program_sha256)
        self._server = flags(
            server=server,
            not_attested=not_attested,
            simulated_enclave=simulated_enclave,
            gateway=gateway,
            ca=_absolute(ca),
            collateral=_absolute(collateral),
            pccs=pccs,
            pccs_ca=_absolute(pccs_ca),
            wait=_duration(wait),
        )
        self._timeout = flags(timeout=_duration(timeout))

        with calling(progress) as call:
            # A copy, so that compiling into the same folder again cannot part the program from its keys.
            self._program = self._download(call) if program is None else _read_program(Path(program))
            self.description: dict[str, Any] = json.loads(self._run(call, "describe", "--json"))
        self._keys = Path(_keys.default_folder() if keys is None else keys).absolute() / _keys.folder_for(self._program, server)
        self._has_receipts = self.description["mode"] == "fhe" and not not_attested

        if self.description["mode"] == "fhe":
            if timeout is not None:
                raise HeccError(
                    "timeout is for assisted mode, and the program is in fhe mode",
                    "wait bounds the time for a server that is away",
                )
        elif not_attested or gateway or ca is not None or wait is not None:
            raise HeccError(
                "the program is in assisted mode, which takes no not_attested, gateway, ca or wait",
                "the enclave sees the inputs, so give policy=FILE, or simulated_enclave=True for development",
            )

    @overload
    def predict(self, samples: pd.DataFrame | pd.Series[Any]) -> pd.DataFrame: ...
    @overload
    def predict(self, samples: ArrayLike | Mapping[str, ArrayLike]) -> Any: ...
    def predict(self, samples: Samples) -> Any:
        """Returns the model's outputs for each sample.

        A DataFrame, or a Series as one row, gives a DataFrame with the same index and the extra column `flagged`.
        Where results come with receipts, the column `revision` names the weights that gave each.
        An array or a dict of arrays gives a masked array, or a dict of them if the model has several outputs.

        A row that is out of the program's range is flagged: its values are missing or masked, and a FlaggedWarning says
        why. Do not send it again unchanged, or let the server know of it, since that tells it something of the key.
        """
        from . import _inputs, _outputs  # which need NumPy

        if isinstance(samples, str | os.PathLike):
            raise TypeError(
                "predict takes a DataFrame, an array or a dict of arrays: read the file first, or run hecc-client infer"
            )
        inputs, outputs = self.description["inputs"], self.description["outputs"]
        frame = _inputs.as_frame(samples, inputs)
        if frame is None and len(inputs) > 1 and not isinstance(samples, Mapping):
            names = ", ".join(repr(tensor["name"]) for tensor in inputs)
            raise HeccError(f"one array was given, but the model needs {names}", "give a DataFrame or a dict with those names")

        with calling(self._progress) as call:
            stem = call.folder / "samples"
            if _inputs.is_empty(samples if frame is None else frame):
                path = None
            elif isinstance(samples, Mapping) and _inputs.names_columns(samples, inputs):
                path = _inputs.write_columns(samples, stem)
            else:
                path = _inputs.write(samples if frame is None else frame, stem)
            rows, revisions = ([], []) if path is None else self._infer(call, path)
            if frame is None:
                arrays = _outputs.to_arrays(rows, outputs)
                return arrays if len(outputs) > 1 else arrays[outputs[0]["name"]]
            if len(rows) != len(frame):
                raise HeccError(
                    f"the frame's {len(frame)} rows were read as {len(rows)} samples",
                    "give each sample one row, or pass an array",
                )
            return _outputs.to_frame(rows, outputs, frame.index, revisions if self._has_receipts else None)

    def _infer(self, call: Call, samples: Path) -> tuple[list[dict[str, Any]], list[str | None]]:
        """Returns the results, and the revision of each if there are receipts."""

        def keygen(files: list[str]) -> None:
            call.show(f"making {self.description['key_bytes'] / 1e6:.1f} MB of keys, which are kept for later runs")
            self._run(call, "keygen", *files)

        options = _keys.key_flags(self._keys, keygen) if self.description["mode"] == "fhe" else self._timeout
        results = call.folder / "results.json"
        revisions = call.folder / "revisions.json" if self._has_receipts else None
        call.show("evaluating")
        self._run(call, "infer", *self._server_flags(call), *options, *flags(input=samples, output=results, revisions=revisions))
        return json.loads(results.read_bytes()), json.loads(revisions.read_bytes()) if revisions else []

    def _download(self, call: Call) -> bytes:
        path = call.folder / "program.json"
        try:
            call.run("hecc-client", "download", *self._server_flags(call), *self._pins, *flags(output=path))
        except HeccError as error:
            hint = "if the server is in assisted mode, it offers no program to download: give program="
            raise HeccError(error.message, *error.hints, hint) from None
        return path.read_bytes()

    def _run(self, call: Call, command: str, *options: str) -> bytes:
        return call.run("hecc-client", command, *flags(program=call.write("program.json", self._program)), *self._pins, *options)

    def _server_flags(self, call: Call) -> list[str]:
        # Other users can read a command line.
        return self._server + flags(token_file=None if self._token is None else call.write("token", self._token.encode()))


def _read_program(path: Path) -> bytes:
    try:
        return (path / "program.json" if path.is_dir() else path).read_bytes()
    except OSError as error:
        raise HeccError(
            f"{error.filename}: {error.strerror}", "name the folder that hecc.compile wrote, or the program.json in it"
        ) from error


def _absolute(path: StrPath | None) -> Path | None:
    """A notebook may change its folder between two calls."""
    return None if path is None else Path(path).absolute()


def _duration(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:f}s"
