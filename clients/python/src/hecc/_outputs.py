"""Turns the JSON results of hecc-client into arrays or a frame, in which a flagged row cannot pass for an answer."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Tensor = Mapping[str, Any]
Row = Mapping[str, Any]
Masked = np.ma.MaskedArray[Any, Any]

_FLAGGED, _REVISION = "flagged", "revision"
# For each type of output, NumPy's type and what lies under a mask.
_STORAGE: dict[str, tuple[type, float | str]] = {"float": (np.float32, math.nan), "integer": (np.int64, -1), "text": (object, "")}


def to_arrays(rows: Sequence[Row], outputs: Sequence[Tensor]) -> dict[str, Masked]:
    flagged = _flagged(rows, outputs)
    arrays = {}
    for output in outputs:
        dtype, blank = _STORAGE[output["type"]]
        values: Masked = np.ma.array(np.full((len(rows), *output["shape"]), blank, dtype), mask=True, fill_value=blank)
        for place, row in enumerate(rows):
            if not flagged[place]:
                values[place] = np.array(row[output["name"]], dtype)[()]
        arrays[output["name"]] = values
    return arrays


def to_frame(
    rows: Sequence[Row], outputs: Sequence[Tensor], index: pd.Index[Any], revisions: Sequence[str | None] | None
) -> pd.DataFrame:
    import pandas as pd

    flagged = np.array(_flagged(rows, outputs), bool)
    parts = []
    for output, values in zip(outputs, to_arrays(rows, outputs).values(), strict=True):
        names = _column_names(output)
        part = pd.DataFrame(values.filled().reshape(len(rows), len(names)), columns=names)
        if output["type"] != "float":
            part = part.astype(pd.Int64Dtype() if output["type"] == "integer" else pd.StringDtype())
            part.loc[flagged] = pd.NA
        parts.append(part)
    parts.append(pd.DataFrame({_FLAGGED: flagged}))
    if revisions is not None:
        parts.append(pd.DataFrame({_REVISION: pd.Series(np.array(revisions, object)).astype("string").mask(flagged)}))
    return pd.concat(parts, axis=1).set_axis(index)


def _flagged(rows: Sequence[Row], outputs: Sequence[Tensor]) -> list[bool]:
    return [all(row[output["name"]] is None for output in outputs) for row in rows]


def _column_names(output: Tensor) -> list[str]:
    name, size, classes = output["name"], math.prod(output["shape"]), output.get("classes", [])
    if classes and len(set(classes)) == len(classes):
        groups = [name] if size == len(classes) else [f"{name}[{group}]" for group in range(size // len(classes))]
        return [f"{group}[{label}]" for group in groups for label in classes]
    return [name] if size == 1 and name not in (_FLAGGED, _REVISION) else [f"{name}[{element}]" for element in range(size)]
