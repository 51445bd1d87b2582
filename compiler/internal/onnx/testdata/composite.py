"""Writes composite.json.gz: loops, sequences, attention and dynamic quantisation, and onnxruntime's answers.

Run it with onnx 1.22 and onnxruntime 1.26. It is seeded, so those versions give the same file.
"""

import base64
import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, parser
from onnx.reference import ReferenceEvaluator
from onnxruntime.quantization import QuantType, quantize_dynamic

from exact import whole
from sweep import Graph, Input, case, cases, describe, fed, ints, scalar, weight, write


def adopt(name: str, graph: onnx.GraphProto, opset: int = 18) -> None:
    """Records a graph, whose inputs are fed unless their names begin with w."""
    g = Graph(opset)
    g.nodes, g.weights = list(graph.node), list(graph.initializer)
    for given in graph.input:
        data = weight(*(axis.dim_value for axis in given.type.tensor_type.shape.dim))
        if given.name.startswith("w"):
            g.weights.append(numpy_helper.from_array(data, given.name))
        else:
            g.feed[given.name] = data
    g.record(name, *(output.name for output in graph.output))


def text(name: str, source: str) -> None:
    adopt(name, parser.parse_graph(source))


def scans() -> None:
    for x, w in [("x", "w"), ("w", "x"), ("x", "x2")]:
        text(f"Scan of distances from {x} to {w}", f"""g (float[2, 3] {x}, float[5, 3] {w}) => (same, y) {{
            same, y = Scan <num_scan_inputs = 1, body = b (float[2, 3] s, float[3] row) => (next, d) <int64[1] last = {{1}}> {{
                next = Identity(s)  gap = Sub(s, row)  d = ReduceSumSquare <keepdims = 0> (gap, last)
            }}> ({x}, {w})  }}""".replace("(same, y)", "(y)" if x == "w" else "(same, y)"))
    for axes, back, out_axes, out_back in [("0, 1", "0, 0", "0, 0", "0, 0"), ("-3, -2", "1, 0", "1, -1", "0, 1"), ("0, 1", "0, 1", "2, 1", "1, 1")]:
        text(f"Scan with a state, axes {axes} and {out_axes}", f"""g (float[2, 3] h, float[4, 2, 3] x, float[2, 4, 3] z, float[3, 3] w) => (last, ys, ps) {{
            last, ys, ps = Scan <num_scan_inputs = 2, scan_input_axes = [{axes}], scan_input_directions = [{back}],
                scan_output_axes = [{out_axes}], scan_output_directions = [{out_back}],
                body = b (float[2, 3] s, float[2, 3] a, float[2, 3] c) => (next, y, p) {{
                    aw = MatMul(a, w)  sw = MatMul(s, w)  sum = Add(aw, sw)  next = Tanh(sum)  y = Mul(next, c)  p = Softmax(aw)
            }}> (h, x, z)  }}""")
    text("Scan of layers", """g (float[3, 1, 2, 4] x, float[2, 2, 3] w, float[3, 2, 2, 1] ws, float[3, 4] wm) => (ys, zs, ms, ks) {
        ys, zs, ms, ks = Scan <num_scan_inputs = 3, body = b (float[1, 2, 4] a, float[2, 2, 1] f, float[4] v) => (y, z, m, k) <int64[6] pads = {0, 0, 1, 0, 0, 2}> {
            c = Conv <pads = [1, 1]> (a, w)  r = Relu(c)  padded = Pad(r, pads)  both = Concat <axis = 2> (padded, a)  y = Mul(both, both)
            z = Conv(a, f)  m = MatMul(a, v)  k = ArgMax <axis = 2> (a)
        }> (x, ws, wm)  }""")
    text("Scan in a Scan", """g (float[3, 2] x, float[4, 2] w, float[2] wb) => (y) {
        y = Scan <num_scan_inputs = 1, body = outer (float[2] a) => (line) {
            line = Scan <num_scan_inputs = 1, body = inner (float[2] x) => (e) { d = Sub(a, x)  s = Sigmoid(d)  e = Mul(s, wb) }> (w)
        }> (x)  }""")
    text("Scan with a mask", """g (float[3, 2, 2] x) => (y) <float[2, 2] open = {1, 0, 1, 1}> {
        y = Scan <num_scan_inputs = 1, body = b (float[2, 2] a) => (p) { mask = Log(open)  s = Add(a, mask)  p = Softmax(s) }> (x)  }""")


def loops() -> None:
    for count, start, stop in [("n", "", 9), ("n", "yes", 9), ("n", "yes", 2), ("", "yes", 3), ("n", "yes", 0)]:
        text(f"Loop of {count!r} and {start!r} until {stop}", f"""g (float[2] h, float[5, 2] x) => (last, ys, steps)
            <int64 n = {{5}}, bool yes = {{1}}, int64 stop = {{{stop}}}> {{
            last, ys, is = Loop <body = b (int64 i, bool go, float[2] s) => (more, next, y, j) {{
                more = Less(i, stop)  row = Gather(x, i)  y = Mul(row, row)  sum = Add(s, y)  next = Sin(sum)  j = Identity(i)
            }}> ({count or '""'}, {start or '""'}, h)
            numbers = Cast <to = 1> (is)  total = ReduceSum(h)  steps = Add(numbers, total)  }}""")
    for count, start in [(0, 1), (3, 0)]:
        text(f"Loop without a step, {count} and {start}", f"""g (float[2] h) => (y) <int64 n = {{{count}}}, bool start = {{{start}}}> {{
            last = Loop <body = b (int64 i, bool go, float[2] s) => (more, next) {{ more = Identity(go)  next = Exp(s) }}> (n, start, h)
            y = Neg(last)  }}""")
    text("Loop whose values grow and swap", """g (float[1] a, float[1] c) => (y, z) <int64 n = {4}> {
        y, z = Loop <body = b (int64 i, bool go, float[N] p, float[M] q) => (more, first, second) {
            more = Identity(go)  first = Identity(q)  t = Tanh(p)  second = Concat <axis = 0> (q, t)
        }> (n, "", a, c)  }""")
    text("Loop and If in a Loop", """g (float[2] h, float[2] w) => (y, ys) <int64 n = {4}, int64 two = {2}> {
        y, ys = Loop <body = outer (int64 i, bool go, float[2] s) => (more, next, seen) {
            more = Identity(go)
            t = Loop <body = inner (int64 j, bool on, float[2] u) => (again, v) { again = Identity(on)  m = Mul(u, w)  v = Cos(m) }> (i, "", s)
            early = Less(i, two)
            next = If <then_branch = p () => (sum) { sum = Add(t, h) }, else_branch = q () => (gap) { gap = Sub(t, w) }> (early)
            seen = Abs(h)
        }> (n, "", h)  }""")


def sequences() -> None:
    for axis, new_axis in [(0, 0), (-1, 0), (0, 1), (1, 1), (-1, 1)]:
        text(f"a list that a Loop fills, joined at {axis}, {new_axis}", f"""g (float[2, 4, 3] x) => (y) {{
            rows = SplitToSequence <axis = 1, keepdims = 0> (x)  n = SequenceLength(rows)  empty = SequenceEmpty()
            list = Loop <body = b (int64 i, bool go, seq(float[2, 3]) l) => (more, longer) {{
                more = Identity(go)  row = SequenceAt(rows, i)  t = Tanh(row)  longer = SequenceInsert(l, t)
            }}> (n, "", empty)
            y = ConcatFromSequence <axis = {axis}, new_axis = {new_axis}> (list)  }}""")
    for split in [None, scalar(2, np.int64), ints(1, 3, 1)]:
        g = Graph(18)
        parts = g("SplitToSequence", fed(2, 5), *([] if split is None else [split]), axis=-1)
        changed = g("SequenceInsert", g("SequenceErase", parts, scalar(-2, np.int64)), weight(2, 2), scalar(-1, np.int64))
        pair = g("SequenceErase", g("SequenceConstruct", fed(3), weight(3), fed(3)))
        g.record(f"a sequence split by {split}", g("ConcatFromSequence", changed, axis=1), g("SequenceAt", parts, scalar(-1, np.int64)),
                 g("ConcatFromSequence", pair, axis=0))


def seen(*shape: int) -> np.ndarray[Any, Any]:
    """Every query sees the first key, since onnxruntime departs from the standard where it sees none."""
    mask = weight(*shape) > 0
    mask[..., 0] = True
    return mask


def attention() -> None:
    def attend(*args: Any, **attributes: Any) -> None:
        case("Attention", *args, opset=23, **attributes)
        if attributes.get("softcap") and len(args) > 3:
            # onnxruntime caps the mask with the scores, so onnx's reference gives these answers.
            reference = ReferenceEvaluator(base64.b64decode(cases[-1]["model"]))
            feed = dict(zip(reference.input_names, (arg.data for arg in args if isinstance(arg, Input))))
            cases[-1]["outputs"] = [describe(answer) for answer in reference.run(None, feed)]

    for (heads, shared), causal in itertools.product([(2, 2), (4, 2), (3, 1)], [0, 1]):
        attend(fed(2, heads, 3, 2), fed(2, shared, 4, 2), fed(2, shared, 4, 3), is_causal=causal)
        attend(fed(1, 3, heads * 2), fed(1, 3, shared * 2), fed(1, 3, shared * 3), is_causal=causal, q_num_heads=heads, kv_num_heads=shared, scale=0.3)
    for shape, causal in itertools.product([(3, 4), (2, 3, 4), (2, 1, 3, 4)], [0, 1]):
        for mask in [seen(*shape), Input(seen(*shape)), weight(*shape), fed(*shape), np.where(seen(*shape), weight(*shape), -np.inf).astype(np.float32)]:
            attend(fed(2, 2, 3, 2), fed(2, 1, 4, 2), fed(2, 1, 4, 2), mask, is_causal=causal)
    attend(fed(1, 1, 3, 2, lo=-12, hi=12), fed(1, 1, 4, 2, lo=-12, hi=12), fed(1, 1, 4, 2), Input(seen(3, 4)))
    attend(fed(1, 2, 3, 2), weight(1, 2, 4, 2), weight(1, 2, 4, 2), seen(3, 4), softcap=1.5)
    attend(fed(1, 2, 3, 2), fed(1, 2, 4, 2), fed(1, 2, 4, 2), softcap=1.5)
    for mode in range(4):
        attend(fed(1, 4, 2, 2), fed(1, 2, 2, 2), fed(1, 2, 2, 3), weight(2, 5), fed(1, 2, 3, 2), fed(1, 2, 3, 3),
               outputs=4, qk_matmul_output_mode=mode, softcap=[None, 2.0, 2.0, 2.0][mode], is_causal=int(mode == 3))
    attend(fed(1, 2, 8), fed(1, 2, 4), fed(1, 2, 6), None, fed(1, 2, 3, 2), weight(1, 2, 3, 3), outputs=3, q_num_heads=4, kv_num_heads=2, is_causal=1)


def rotations() -> None:
    for interleaved, turned, table in itertools.product([0, 1], [None, 4], [weight, fed]):
        pairs = (turned or 6) // 2
        both = {"opset": 23, "interleaved": interleaved, "rotary_embedding_dim": turned}
        case("RotaryEmbedding", fed(2, 2, 3, 6), table(2, 3, pairs), table(2, 3, pairs), **both)
        case("RotaryEmbedding", fed(2, 3, 12), table(7, pairs), table(7, pairs), whole(0, 6, 2, 3).data, num_heads=2, **both)


def integer_products() -> None:
    def bytes_of(dtype: Any, *shape: int) -> Any:
        # Larger weights saturate the 16-bit sums of some of onnxruntime's kernels.
        return whole(-60 if dtype == np.int8 else 0, 60, *shape, dtype=dtype).data

    halves = np.array([0, 0.5, 1, 0.1, 0.3, 0.7, 0.9], np.float32)
    sixteenths = [np.arange(lo, hi + 1, dtype=np.float32) / 16 for lo, hi in [(0, 10), (-6, 6), (-14, 0), (-3, 27), (4, 30)]]
    for x in [halves, np.zeros((2, 2), np.float32), scalar(-3), weight(2, 3, 4), *sixteenths]:
        case("DynamicQuantizeLinear", Input(x), outputs=3)
    g = Graph(19)
    g.record("dynamic quantisation undone", g("DequantizeLinear", *g.multi("DynamicQuantizeLinear", 3, fed(3, 4))),
             *map(g.expose, g.multi("DynamicQuantizeLinear", 3, halves)))
    for dtype in [np.uint8, np.int8]:
        for zeros in [[], [bytes_of(np.uint8), bytes_of(dtype)], [None, bytes_of(dtype, 4)]]:
            case("MatMulInteger", Input(bytes_of(np.uint8, 2, 3, 4)), bytes_of(dtype, 4, 4), *zeros)
        for zeros in [[], [bytes_of(np.uint8), bytes_of(dtype)]]:
            case("ConvInteger", Input(bytes_of(np.uint8, 1, 4, 4, 3)), bytes_of(dtype, 2, 2, 2, 2), *zeros, pads=[1, 0, 1, 1], group=2, strides=[2, 1])


def quantised_networks() -> None:
    source = parser.parse_graph("""g (float[1, 2, 3, 3] x) => (float[1, 3] y) <int64[1] row = {2}> {
        c = Conv <pads = [1, 1, 0, 0]> (x, filters, bias)  r = Relu(c)  f = Flatten(r)  h = MatMul(f, dense)
        e = Gather(table, row)  y = Add(h, e)  }""")
    for name, shape in {"filters": (2, 2, 2, 2), "bias": (2,), "dense": (18, 3), "table": (4, 3)}.items():
        source.initializer.append(numpy_helper.from_array(weight(*shape), name))
    for kind, per_channel in itertools.product([QuantType.QInt8, QuantType.QUInt8], [False, True]):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            model = helper.make_model(source, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
            quantize_dynamic(model, path, weight_type=kind, per_channel=per_channel, reduce_range=True)
            adopt(f"quantize_dynamic to {kind}, per channel: {per_channel}", onnx.load(path).graph)


if __name__ == "__main__":
    write("composite.json.gz", [scans, loops, sequences, attention, rotations, integer_products, quantised_networks])
