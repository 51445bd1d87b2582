"""Writes samples to a file for the Go programs, which match them to the model and judge them.

Arrays go as .npz. Frames and Python objects go as JSON, which keeps every digit and tells a text from a gap.
"""

from __future__ import annotations

import json
import math
import sys
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import HeccError

if TYPE_CHECKING:
    import pandas as pd

    from ._outputs import Tensor

Samples: TypeAlias = "pd.DataFrame | pd.Series[Any] | ArrayLike | Mapping[str, ArrayLike]"


def as_frame(samples: Samples, inputs: Sequence[Tensor] = ()) -> pd.DataFrame | None:
    """Returns a frame as it is, a Series as one row, and None for anything else."""
    if "pandas" not in sys.modules:
        return None
    import pandas as pd

    if isinstance(samples, pd.Series):
        _check_row(samples, inputs)
        return samples.to_frame().T
    return samples if isinstance(samples, pd.DataFrame) else None


def is_empty(samples: Samples) -> bool:
    parts = samples.values() if isinstance(samples, Mapping) else [samples]
    shapes = [part.shape if hasattr(part, "shape") else _array(part).shape for part in parts]
    return bool(shapes) and all(tuple(shape[:1]) == (0,) for shape in shapes)


def _check_row(series: pd.Series[Any], inputs: Sequence[Tensor]) -> None:
    """Refuses one column of a frame, whose row numbers would pass for those of unnamed columns."""
    labels = {str(label) for label in series.index}
    names = {name for tensor in inputs for name in tensor.get("columns", [tensor["name"]] if len(inputs) > 1 else [])}
    is_row = names <= labels if names else not isinstance(series.name, str)
    if not is_row and all(label.isdigit() for label in labels):
        raise HeccError(
            "a Series is read as one row, and this one's index holds numbers instead of the names of columns",
            "if it is a column, pass series.to_frame(); if it is a row in the order of training, pass series.to_numpy()",
        )


def names_columns(samples: Mapping[str, ArrayLike], inputs: Sequence[Tensor]) -> bool:
    """Says whether a dict gives some input column by column."""
    by_column = any("columns" in tensor and tensor["name"] not in samples for tensor in inputs)
    return by_column and any(_array(values).shape[1:] in [(), (1,)] for values in samples.values())


def write_columns(samples: Mapping[str, ArrayLike], stem: Path) -> Path:
    """Writes a dict as the frame with those columns."""
    arrays = [np.atleast_1d(_array(values)) for values in samples.values()]
    if len({len(array) for array in arrays}) > 1:
        lengths = ", ".join(f"{name!r} has {len(array)}" for name, array in zip(samples, arrays, strict=True))
        raise HeccError(f"the columns differ in length: {lengths}", "give each column one value for each row")
    columns = [array[:, 0] if array.shape[1:] == (1,) else array for array in arrays]
    return _write_table(samples, list(zip(*columns, strict=True)), stem)


def write(samples: Samples, stem: Path) -> Path:
    """Writes a file whose name is the stem and an extension."""
    if (frame := as_frame(samples)) is not None:
        # Through objects, so that no column is rounded to the type of another.
        return _write_table(frame.columns, frame.astype(object).to_numpy(), stem)
    if not isinstance(samples, Mapping):
        if (array := _array(samples)).dtype == object:
            return _write_json(_plain(array), stem)
        np.save(stem.with_suffix(".npy"), array)
        return stem.with_suffix(".npy")
    arrays = {str(name): _array(values) for name, values in samples.items()}
    if not arrays or any(array.dtype == object for array in arrays.values()):
        return _write_json({name: _plain(array) for name, array in arrays.items()}, stem)
    # numpy.savez would take an input named "file" for its own argument.
    with zipfile.ZipFile(stem.with_suffix(".npz"), "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    return stem.with_suffix(".npz")


def _array(values: object) -> NDArray[Any]:
    """Returns an array of objects wherever one of a single type would lose something."""
    if np.ma.is_masked(values):
        return np.array(np.ma.asarray(values).tolist(), dtype=object)
    if isinstance(values, list | tuple) and not all(isinstance(item, np.ndarray) for item in values):
        return np.array(values, dtype=object)
    array = np.asarray(values)
    if array.dtype == object and array.ndim == 0 and values is not None:
        raise TypeError(f"samples are a DataFrame, a dense array or a dict of arrays, and not a {type(values).__name__}")
    return array.astype(object) if array.dtype.kind == "T" else array


def _plain(value: object) -> object:
    """Returns what JSON can hold, with None for every kind of gap."""
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    pandas = sys.modules.get("pandas")
    return None if pandas and (value is pandas.NA or value is pandas.NaT) else str(value)


def _write_table(names: Iterable[object], rows: object, stem: Path) -> Path:
    return _write_json({"columns": [str(name) for name in names], "data": _plain(rows)}, stem)


def _write_json(content: object, stem: Path) -> Path:
    path = stem.with_suffix(".json")
    path.write_text(json.dumps(content), encoding="ascii")
    return path
