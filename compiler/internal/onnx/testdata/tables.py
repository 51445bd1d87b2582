"""Writes tables.json.gz: small models with text, categories, gaps and last steps, and onnxruntime's answers.

Each input holds many rows, which count as one sample. It is seeded, so onnx 1.21 and onnxruntime 1.24 give the same file.
"""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from sweep import ML, Array, Graph, Input, cases, fed, ints, rng, scalar, weight, write

NAN = math.nan
FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


class Table(Graph):
    """Records text and NaN as cells, which the test turns into numbers."""

    def __init__(self) -> None:
        super().__init__(19, 4)

    def ml(self, op: str, /, *args: Any, **attributes: Any) -> str:
        return self(op, *args, domain=ML, **attributes)

    def record(self, name: str, *outputs: str, functions: Any = ()) -> None:
        cells = [[None if x != x else x for x in column.ravel().tolist()] for column in self.feed.values()]
        super().record(name, *outputs)
        cases[-1] |= {"inputs": None, "cells": cells}


class Texts(np.ndarray[Any, Any]):
    def astype(self, *args: Any, **options: Any) -> Any:
        return np.zeros(self.shape)


def texts(*rows: Any) -> Input:
    return Input(np.array(rows, object).view(Texts))


def whole(*rows: Any) -> Input:
    return Input(np.array(rows, np.int64))


def real(*rows: Any) -> Input:
    return Input(np.array(rows, np.float32))


def names(*values: str) -> Array:
    return np.array(values, object)


def categories() -> None:
    g = Table()
    x = g.name(texts("b", "Süd", "?", "", "a"))
    g.record("text", g.ml("OneHotEncoder", x, cats_strings=["b", "", "Süd"]), g.ml("LabelEncoder", x, keys_strings=["a", "b"], values_floats=[0.5, 7.0], default_float=-2.0),
             g.ml("CategoryMapper", x, cats_strings=["a", "Süd"], cats_int64s=[4, 9], default_int64=3), g("Equal", x, names("a")),
             g.ml("LabelEncoder", x, keys_strings=["a", "b"], values_strings=["one", "two"], default_string="other"))
    g = Table()
    x = g.name(texts(["a", "x"], ["", "y"], ["b", ""], ["q", "a"]))
    filled = g("Where", g("Cast", g.ml("LabelEncoder", x, keys_strings=[""], values_int64s=[1], default_int64=0), to=TensorProto.BOOL), names("b", "new"), x)
    g.record("imputed text", *(g.ml("OneHotEncoder", g("Gather", filled, ints(i), axis=1), cats_strings=c) for i, c in enumerate([["a", "b"], ["x", "y", "new"]])))
    g = Table()
    first, second = g.name(texts("a", "c", "z")), g.name(texts("c", "d", "e"))
    g.record("joined text", g.ml("OneHotEncoder", g("Concat", first, second, axis=0), cats_strings=["c", "d"]), g("Equal", names("e"), second))
    g = Table()
    x = g.name(whole(94110, 3, -7, 10001, 2**40))
    keys = numpy_helper.from_array(ints(10001, 3, -7))
    rows = g.ml("LabelEncoder", x, keys_tensor=keys, values_tensor=numpy_helper.from_array(ints(2, 0, 1)), default_tensor=numpy_helper.from_array(ints(3)))
    g.record("sparse codes", g("Gather", weight(4, 3), rows), g.ml("OneHotEncoder", x, cats_int64s=[94110, 3]), g("Mod", rows, ints(2)))
    g = Table()
    x = g.name(real(1, 2.5, 0.1, NAN, 7))
    g.record("float keys", g.ml("LabelEncoder", x, keys_floats=[0.1, NAN, 1.0], values_int64s=[5, 6, 7]))
    g = Table()
    rank = g.ml("LabelEncoder", real(1, NAN, 7), keys_floats=[1.0, 2.0], values_floats=[5.0, 6.0], default_float=-1.0)
    g.record("a gap that is no key", g.ml("Imputer", rank, imputed_value_floats=[3.0], replaced_value_float=NAN))
    g = Table()
    x = g.ml("Imputer", real([1], [NAN], [3], [9]), imputed_value_floats=[3.0], replaced_value_float=NAN)
    g.record("imputed category", g.ml("OneHotEncoder", g("Cast", x, to=INT64), cats_int64s=[1, 3, 5]))


def indices() -> None:
    g = Table()
    ids = g.name(whole(0, 5, 39, 0, 17))
    g.record("an embedding and its mask", g("Gather", weight(40, 3), ids), g("Cast", g("Not", g("Equal", ids, scalar(0, np.int64))), to=FLOAT))
    g = Table()
    x = g.name(whole([2, 1], [0, 3], [-1, 2]))
    day, hour = (g("Gather", x, scalar(i, np.int64), axis=1) for i in range(2))
    g.record("index arithmetic", g("Gather", weight(12, 2), g("Add", g("Mul", day, ints(4)), hour)), g("Gather", weight(14), g("Add", x, ints(1, 9))),
             g("Gather", weight(3, 2), g("Mod", g("Mul", hour, ints(1000003)), ints(3))), g("Gather", weight(2, 2), g("Clip", g("Div", hour, ints(2)), scalar(0, np.int64), scalar(1, np.int64))))
    g = Table()
    x = g.name(whole(0, 4, 5, 6, 100000))
    g.record("unknown ids", g("Gather", weight(5, 2), g("Where", g("Less", x, ints(5)), x, ints(0))))
    g = Table()
    x = g.name(whole(-50, 17, 18, 64, 65, 3000))
    g.record("buckets", g("Gather", weight(3, 2), g("Add", *(g("Cast", g("GreaterOrEqual", x, ints(age)), to=INT64) for age in (18, 65)))))
    g = Table()
    g.record("digits", g("ReduceSum", g("Gather", weight(300, 2), whole(*(rng.randint(-300, 299) for _ in range(120)))), ints(0)))
    g = Table()
    g.record("OneHot", g("OneHot", whole(0, -1, 3, 4, -9), scalar(4, np.int64), np.array([0.5, 2], np.float32), axis=0))
    g = Table()
    high = g("BitShift", Input(np.array([0, 13, 255, 70001], np.uint32)), scalar(2, np.uint32), direction="RIGHT")
    flags = g("Gather", ints(5, 12, 3), whole(2, 0, 1))
    g.record("bit fields", g("Gather", weight(8, 2), g("Cast", g("BitwiseAnd", high, scalar(7, np.uint32)), to=INT64)), g("BitwiseXor", flags, ints(6)))


def gaps() -> None:
    g = Table()
    x = g.name(real([1990, 0.5], [NAN, NAN], [2020, NAN], [NAN, 4]))
    scaled = g.ml("Scaler", g("Log", x), offset=[7.0, 1.0], scale=[3.0, 0.5])
    g.record("gaps", g.ml("Imputer", scaled, imputed_value_floats=[1.5, -3.0], replaced_value_float=NAN), g("IsNaN", x),
             g("Where", g("IsNaN", x), scalar(2), x), g("Where", g("Not", g("IsNaN", x)), g("Neg", x), fed(4, 2)))
    g = Table()
    x = g.name(real(-2, NAN, 3))
    filled, infinite = g("Where", g("IsNaN", x), scalar(0), x), g("IsInf", x)
    g.record("other tests for gaps", g("Where", g("And", g("Less", x, scalar(0)), infinite), scalar(-3e38), filled),
             g("Where", g("Or", infinite, g("IsNaN", x)), scalar(5), x), g("Where", g("Not", g("Equal", x, x)), scalar(7), g("Neg", x)))
    g = Table()
    x = g.name(real(1, NAN, 3))
    g.record("a flag before an imputer", g.ml("Imputer", g("Add", x, g("Cast", g("IsNaN", x), to=FLOAT)), imputed_value_floats=[9.0], replaced_value_float=NAN))
    g = Table()
    g.record("marked gaps", g.ml("Imputer", real([-999, 2], [1, -999]), imputed_value_floats=[4.0, 5.0], replaced_value_float=-999.0),
             g.ml("Imputer", whole([-1], [6]), imputed_value_int64s=[3], replaced_value_int64=-1))
    g = Table()
    x = g.ml("Imputer", real([0.5, 3], [0.49999997, NAN], [NAN, 2], [-3, 0], [80, 0.6]), imputed_value_floats=[1.0], replaced_value_float=NAN)
    columns = [g("Gather", x, ints(i), axis=1) for i in range(2)]
    last = g("Add", g("Mul", columns[0], scalar(0)), scalar(1))
    under = [g("Concat", g("Cast", g("Less", column, np.array([0.5, 2], np.float32)), to=FLOAT), last, axis=1) for column in columns]
    g.record("bins", *(g.ml("OneHotEncoder", g("ArgMax", u, axis=1), cats_int64s=[0, 1, 2]) for u in under), g.ml("Binarizer", x, threshold=0.5))


def indicators() -> None:
    g = Table()
    x = g.name(real([0.5, 3], [0.50000006, -1], [0.49999997, 2]))
    g.record("indicators", g("MatMul", g("Concat", g("Cast", g("Greater", x, scalar(0.5)), to=FLOAT), x, axis=1), weight(4, 2)))


def tree(g: Table, x: str, splits: list[tuple[int, str, float, int, int, int]], leaves: list[float]) -> str:
    """Each split is a feature, a mode, a threshold, its two children and its default direction. The leaves follow the splits."""
    nodes = splits + [(0, "LEAF", 0.0, 0, 0, 0)] * len(leaves)
    features, modes, values, yes, no, missing = (list(column) for column in zip(*nodes))
    return g.ml("TreeEnsembleRegressor", x, n_targets=1, nodes_treeids=[0] * len(nodes), nodes_nodeids=list(range(len(nodes))), nodes_featureids=features,
                nodes_modes=modes, nodes_values=values, nodes_truenodeids=yes, nodes_falsenodeids=no, nodes_missing_value_tracks_true=missing,
                target_treeids=[0] * len(leaves), target_nodeids=list(range(len(splits), len(nodes))), target_ids=[0] * len(leaves), target_weights=leaves)


def trees() -> None:
    g = Table()
    x = g.name(real([NAN, 1], [0, NAN], [NAN, NAN], [2, -1], [-1, 5], [3, 3]))
    splits = [(0, "BRANCH_LT", 0.0, 1, 2, 1), (1, "BRANCH_LEQ", math.inf, 3, 4, 0), (1, "BRANCH_GT", 2.0, 5, 6, 1)]
    g.record("default directions", g("Add", tree(g, x, splits, [1.0, 2.0, 3.0, 4.0]), g("MatMul", g.ml("Imputer", x, imputed_value_floats=[1.0], replaced_value_float=NAN), weight(2, 1))))
    g = Table()
    x = g.name(real(*([c] for c in [0, 1, 2.5, 3, 200, 201, NAN, -4, 5000])))
    chain = [(0, "BRANCH_EQ", float(c), 6, i + 1 if i < 5 else 7, 0) for i, c in enumerate([1, 3, 7, 9, 11, 200])]
    g.record("a set of categories", tree(g, x, chain, [1.0, 2.0]))
    g = Table()
    kinds = [f"kind {i}" for i in range(150)]
    x = g.name(texts(*([kind] for kind in ["kind 0", "kind 149", "kind 77", "none", "kind 8"])))
    rank = g.ml("LabelEncoder", x, keys_strings=kinds, values_floats=[float(i * 37 % 150) for i in range(150)], default_float=NAN)
    hot = g("Reshape", g.ml("OneHotEncoder", x, cats_strings=kinds[:10]), ints(5, 10))
    splits = [(0, "BRANCH_LT", 113.0, 1, 2, 1), (1, "BRANCH_LEQ", 0.5, 3, 4, 0), (9, "BRANCH_LEQ", 0.5, 5, 6, 0)]
    g.record("trees on text", tree(g, g("Concat", rank, hot, axis=1), splits, [1.0, 2.0, 3.0, 4.0]))
    g = Table()
    leaf = g("Cast", tree(g, g.name(real([-1], [0.5], [2])), [(0, "BRANCH_LEQ", 0.0, 2, 1, 0), (0, "BRANCH_LEQ", 1.0, 3, 4, 0)], [2.0, 3.0, 4.0]), to=INT64)
    g.record("a table of leaves", g("Log", g.ml("LabelEncoder", leaf, keys_int64s=[2, 3, 4], values_floats=[1.0, 20.0, 5.0])))


def last_steps() -> None:
    g = Table()
    scores = g("MatMul", fed(6, 3), weight(3, 4) + np.float32([0.01, 0.02, 0.04, 0.08]))
    label, (best, places) = g("ArgMax", scores, axis=1, keepdims=0), g.multi("TopK", 2, g("Softmax", scores), ints(2))
    passed = g("GreaterOrEqual", g("Sigmoid", scores), scalar(0.3))
    g.record("last steps", best, g("Gather", names("a", "b", "c", "d"), places), g("Div", g("Add", label, ints(5)), ints(2)), g("Mul", g("Cast", label, to=FLOAT), scalar(0.25)),
             g.ml("LabelEncoder", label, keys_int64s=[0, 2], values_strings=["none", "two"], default_string="odd"),
             passed, g("Where", passed, names("yes"), names("no")), g("Less", scores, g("Neg", scores)), g.multi("TopK", 2, scores, ints(3), axis=0, largest=0)[1])
    g = Table()
    risk = g("Sigmoid", g("MatMul", fed(12, 3), weight(3, 1)))
    passes = [g("Cast", g("Greater", risk, scalar(p)), to=INT64) for p in (0.6, 0.3)]
    g.record("bands", g("Add", *passes), g("Gather", names("low", "middle", "high"), g("ReduceSum", g("Cast", g("Less", np.float32([0.4, 0.7]), risk), to=INT64), ints(1))))


if __name__ == "__main__":
    write("tables.json.gz", [categories, indices, gaps, trees, last_steps, indicators])
