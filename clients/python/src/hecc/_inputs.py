"""Writes samples to a file for the Go programs, which match them to the model and judge them.

Arrays go as .npz. Frames and Python objects go as JSON, which keeps every digit and tells a text from a gap.
"""

from __future__ import annotations

import json
import math
import sys
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import HeccError

if TYPE_CHECKING:
    import pandas as pd

Samples: TypeAlias = "pd.DataFrame | pd.Series[Any] | ArrayLike | Mapping[str, ArrayLike]"


def as_frame(samples: Samples) -> pd.DataFrame | None:
    """Returns a frame as it is, a Series as one row, and None for anything else."""
    if "pandas" not in sys.modules:
        return None
    import pandas as pd

    if isinstance(samples, pd.Series):
        return samples.to_frame().T
    return samples if isinstance(samples, pd.DataFrame) else None


def is_empty(samples: Samples) -> bool:
    parts = samples.values() if isinstance(samples, Mapping) else [samples]
    shapes = [part.shape if hasattr(part, "shape") else _array(part).shape for part in parts]
    return bool(shapes) and all(tuple(shape[:1]) == (0,) for shape in shapes)


def with_numbered_columns_in_order(frame: pd.DataFrame, remembered: Sequence[str]) -> pd.DataFrame:
    """Keeps columns that are named by numbers from being taken by position where that is another order."""
    names = [str(name) for name in frame.columns]
    numbers = [str(place) for place in range(len(names))]
    if sorted(names) != sorted(numbers):
        return frame
    if remembered and set(remembered) <= set(names):
        return frame.iloc[:, [names.index(name) for name in remembered]]
    if names != numbers:
        raise HeccError(
            "the columns are numbered out of order, so either their numbers or their places may be meant",
            "put them in the order of training, as with frame.sort_index(axis=1), or pass frame.to_numpy()",
        )
    return frame


def write(samples: Samples, stem: Path) -> Path:
    """Writes a file whose name is the stem and an extension."""
    if (frame := as_frame(samples)) is not None:
        # Through objects, so that no column is rounded to the type of another.
        rows = frame.astype(object).to_numpy()
        return _write_json({"columns": [str(name) for name in frame.columns], "data": _plain(rows)}, stem)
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


def _write_json(content: object, stem: Path) -> Path:
    path = stem.with_suffix(".json")
    path.write_text(json.dumps(content), encoding="ascii")
    return path
