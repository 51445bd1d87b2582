"""Writes exact.json.gz: small models that only assisted mode takes, and onnxruntime's answers.

Run it with onnx 1.21 and onnxruntime 1.24. It is seeded, so those versions give the same file.
"""

import itertools
from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, helper

from sweep import ML, Graph, Input, case, fed, ints, rng, scalar, weight, write


def whole(lo: int, hi: int, *shape: int, dtype: Any = np.int64) -> Input:
    return Input(np.array([rng.randint(lo, hi) for _ in range(int(np.prod(shape)))], dtype).reshape(shape))


def look_ups() -> None:
    for table in [weight, fed]:
        for axis, shape in itertools.product([0, 1, -1], [(), (4,), (2, 3)]):
            case("Gather", table(3, 4, 5), whole(-3, 2, *shape), axis=axis)
        for axis, shape in [(0, (5, 2, 3)), (1, (3, 6, 1)), (-1, (1, 4, 2))]:
            case("GatherElements", table(3, 4, 5), whole(-3, 2, *shape), axis=axis)
        for batch, shape in [(0, (1,)), (0, (4, 2)), (0, (2, 2, 3)), (1, (3, 1)), (1, (3, 2, 2)), (2, (3, 4, 1))]:
            case("GatherND", table(3, 4, 5), whole(-3, 2, *shape), batch_dims=batch)
    case("Gather", ints(7, -8, 9), whole(0, 2, 5))
    case("ArrayFeatureExtractor", weight(2, 4), whole(0, 3, 3), domain=ML)
    for axis in [None, 0, 1]:
        case("OneHot", whole(-6, 6, 3, 4), scalar(5, np.int64), np.array([-1, 2.5], np.float32), axis=axis)
    for axis, largest, k in itertools.product([None, 0], [0, 1], [1, 4]):
        case("TopK", fed(6, 2, 7, lo=0, hi=0.5), ints(k), axis=axis, largest=largest, outputs=2)
    case("TopK", fed(2, 5), k=2, outputs=2, opset=9)


def integers() -> None:
    case("Equal", fed(4, 5, lo=0, hi=0.25), fed(5, lo=0, hi=0.25))
    for to in [TensorProto.BOOL, TensorProto.INT64, TensorProto.INT8]:
        case("Cast", fed(30), to=to)
    for to in [TensorProto.INT8, TensorProto.UINT8, TensorProto.INT16, TensorProto.UINT16]:
        case("Cast", whole(-70000, 70000, 20), to=to)
    case("Div", whole(-50, 50, 4, 3), ints(7, -4, 1))
    case("Div", whole(-50, 50, 12), whole(1, 9, 12))
    for op, (dtype, lo, hi) in itertools.product(["Add", "Sub", "Mul"], [(np.int8, -128, 127), (np.uint8, 0, 255)]):
        case(op, whole(lo, hi, 20, dtype=dtype), whole(lo, hi, 20, dtype=dtype))
    case("Imputer", fed(6, 2, lo=0, hi=0.25), replaced_value_float=0.125, imputed_value_floats=[7.0, 9.0], domain=ML)
    case("Imputer", whole(-1, 1, 6, 2), replaced_value_int64=-1, imputed_value_int64s=[7], domain=ML)


def masks() -> None:
    for least in [np.finfo(np.float32).min, -np.inf]:
        g = Graph(17)
        # The last row hides everything, which gives NaN that exporters then replace.
        shown = g("Cast", g("Expand", Input(ints(1, 1, 0, 0, 0, 0).reshape(2, 1, 3)), ints(2, 2, 3)), to=TensorProto.FLOAT)
        hidden = g("Cast", g("Sub", scalar(1), shown), to=TensorProto.BOOL)
        p = g("Softmax", g("Add", fed(2, 2, 3), g("Where", hidden, scalar(least), scalar(0))))
        g.record(f"mask of {least}", g("Where", g("IsNaN", p), scalar(0), p))
    g = Graph(17)
    x = g("Identity", fed(24, lo=-0.25, hi=0.25))
    hidden = g("Equal", x, scalar(0))
    inverse = g("Div", x, g("Mul", g("Relu", x), g("Relu", x)))
    g.record("branches that are not finite", g("Where", g("Greater", x, scalar(0)), g("Log", x), x), g("IsNaN", inverse),
             g("IsInf", inverse), g("IsInf", inverse, detect_negative=0), g("ReduceMin", g("Where", hidden, scalar(np.inf), g("Abs", x))),
             g("Div", g("Max", g("Where", hidden, scalar(-np.inf), x), scalar(np.finfo(np.float32).min)), scalar(1e38)),
             g.multi("TopK", 2, g("Where", hidden, scalar(-np.inf), x), ints(24))[1])


def bits() -> None:
    for dtype, lo, hi in [(np.uint8, 0, 255), (np.int16, -32768, 32767), (np.uint32, 0, 2**32 - 1), (np.int64, -2**52, 2**52)]:
        g = Graph(18)
        a, b = g.name(whole(lo, hi, 2, 8, dtype=dtype)), g.name(whole(lo, hi, 8, dtype=dtype))
        results = [g(op, a, b) for op in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]] + [g("BitwiseNot", a), g("BitwiseAnd", scalar(63, dtype), a)]
        # The remainders show the low bits, which a relative error would hide.
        g.record(f"bits of {dtype.__name__}", *results, *(g("Mod", x, scalar(7, dtype)) for x in results))
    for (dtype, width, hi), direction in itertools.product([(np.uint8, 8, 255), (np.uint32, 32, 2**32 - 1), (np.uint64, 20, 2**30)], ["LEFT", "RIGHT"]):
        case("BitShift", whole(0, hi, 12, dtype=dtype), whole(0, width - 1, 12, dtype=dtype), direction=direction)
    g = Graph(18)
    mixed = g("BitShift", g("Mul", whole(0, 10**6, 9, dtype=np.uint32), scalar(2654435761, np.uint32)), scalar(27, np.uint32), direction="RIGHT")
    g.record("a hash that overflows", g("Gather", weight(8, 2), g("Cast", g("BitwiseAnd", mixed, scalar(7, np.uint32)), to=TensorProto.INT64)))


def branches() -> None:
    def branch(op: str, x: str) -> GraphProto:
        return helper.make_graph([helper.make_node(op, [x], [op])], op, [], [helper.make_empty_tensor_value_info(op)])

    for lo, hi in [(0.5, 2), (-2, -0.5)]:
        g = Graph(18)
        x = g.name(fed(3, lo=lo, hi=hi))
        g.record(f"If on a sum from {lo}", g("If", g("Greater", g("ReduceSum", x), scalar(0)), then_branch=branch("Exp", x), else_branch=branch("Neg", x)))


if __name__ == "__main__":
    write("exact.json.gz", [look_ups, integers, masks, bits, branches])
