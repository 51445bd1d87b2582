"""hecc compile, from Python."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from ._process import Call, StrPath, calling, flags

if TYPE_CHECKING:
    from ._inputs import Samples


@runtime_checkable
class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


def compile(
    model: StrPath | bytes | ModelProto,
    *,
    output: StrPath,
    calibration: StrPath | Samples | None = None,
    mode: Literal["fhe", "assisted"] = "fhe",
    tolerance: float | None = None,
    input_range: tuple[float, float] | None = None,
    shape: Mapping[str, Sequence[int]] | None = None,
    fix: Mapping[str, str | float | Sequence[float]] | None = None,
    batch: int | None = None,
    encrypted_tail: bool = False,
    like: StrPath | None = None,
    max_keys: int | str | None = None,
    memory: int | str | None = None,
    enclave_memory: int | str | None = None,
    split_at: str | None = None,
    progress: bool | Callable[[str], object] = True,
) -> dict[str, Any]:
    """Compiles an ONNX model into the folder `output`, and returns the report of `hecc compile --json`.

    `calibration` holds inputs like those that the model will get: a DataFrame, an array, a dict of arrays or a file.
    The other arguments are the flags of `hecc compile`, with its defaults. A size is bytes, or a text such as "2GiB".
    A model that cannot be compiled raises HeccError, and the compiler's doubts are issued as HeccWarning.
    """
    with calling(progress) as call:
        path = _model_file(call, model)
        if calibration is not None and not isinstance(calibration, str | os.PathLike):
            from . import _inputs  # which needs NumPy

            calibration = _inputs.write(calibration, call.folder / "calibration")
        options = flags(
            json=True,
            output=os.fspath(output),
            calibration=calibration,
            mode=mode,
            tolerance=tolerance,
            input_range=None if input_range is None else ":".join(map(str, input_range)),
            shape=[f"{name}={'x'.join(map(str, sizes))}" for name, sizes in (shape or {}).items()],
            fix=[f"{name}={_constant(value)}" for name, value in (fix or {}).items()],
            batch=batch,
            encrypted_tail=bool(encrypted_tail),
            like=like,
            max_keys=_size(max_keys),
            memory=_size(memory),
            enclave_memory=_size(enclave_memory),
            split_at=split_at,
        )
        call.show("compiling")
        report: dict[str, Any] = json.loads(call.run("hecc", "compile", *options, "--", path))
        return report


def _model_file(call: Call, model: StrPath | bytes | ModelProto) -> str:
    if isinstance(model, ModelProto):
        model = model.SerializeToString()
    if isinstance(model, bytes):
        model = call.write("model.onnx", model)
    if not isinstance(model, str | os.PathLike):
        raise TypeError(
            f"the model is a {type(model).__name__}, and must be ONNX: a path, a ModelProto or its bytes; "
            "export it first, as with skl2onnx.to_onnx or torch.onnx.export"
        )
    return os.fspath(model)


def _constant(value: str | float | Sequence[float]) -> str:
    if isinstance(value, str):
        return value
    # In lower case, True is spelled as Go spells it.
    return ",".join(map(_constant, value)) if isinstance(value, Iterable) else str(value).lower()


def _size(size: int | str | None) -> str | None:
    return size if size is None or isinstance(size, str) else f"{size}B"
