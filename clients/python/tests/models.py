"""Small models and their samples, with onnxruntime's answers."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import skl2onnx
from onnx import TensorProto, helper, numpy_helper
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

REGIONS = ["Süd", "東京", "West, upper", 'the "Hills"', "two\nlines", " padded ", "=1+1", "007", "NA"]


def loans(rows=600):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": random.lognormal(10.6, 0.5, rows),
            "amount": random.lognormal(9, 0.5, rows),
            "age": random.integers(18, 80, rows).astype(float),
            "purpose": random.choice(["car", "debt", "home repair"], rows),
            "region": random.choice(REGIONS, rows),
        }
    )
    risk = np.log(table.amount / table.income) - table.age / 60 + (table.purpose == "debt") + table.region.map(REGIONS.index) / 4
    table = table.astype(dict.fromkeys(["income", "amount", "age"], np.float32))
    table.loc[::7, "income"] = np.nan
    table.loc[3::11, "age"] = np.nan
    return table, np.where(risk + random.logistic(0, 0.4, rows) > -1, "defaulted", "repaid")


def credit(trained_on=500):
    table, outcomes = loans()
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, ["income", "amount", "age"]), (OneHotEncoder(handle_unknown="ignore"), ["purpose", "region"])
    )
    fitted = make_pipeline(columns, LogisticRegression()).fit(table[:trained_on], outcomes[:trained_on])
    return skl2onnx.to_onnx(fitted, table[:1], options={"zipmap": False}), table


def signs():
    """A classifier of one input, whose labels are -1 and 1."""
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 3)), columns=["a", "b, c", "é"])
    fitted = LogisticRegression().fit(table.to_numpy(), np.where(table.to_numpy() @ [2, -1, 0.5] > 0, 1, -1))
    return skl2onnx.to_onnx(fitted, table.to_numpy(np.float32)[:1], options={"zipmap": False}), table


def graph(nodes, inputs, outputs, **constants):
    body = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info(*tensor) for tensor in inputs],
        [helper.make_tensor_value_info(*tensor) for tensor in outputs],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def convolution(side=6):
    random = np.random.default_rng(2)
    model = graph(
        [helper.make_node("Conv", ["image", "kernel"], ["maps"], strides=[3, 3])],
        [("image", TensorProto.FLOAT, ["n", 2, side, side])],
        [("maps", TensorProto.FLOAT, ["n", 3, None, None])],
        kernel=random.normal(size=(3, 2, 3, 3)).astype(np.float32),
    )
    return model, random.random((300, 2, 6, 6), np.float32)


def difference():
    """Squares the difference of two numbers that the samples have nearly equal."""
    random = np.random.default_rng(4)
    model = graph(
        [helper.make_node("MatMul", ["x", "signs"], ["gap"]), helper.make_node("Mul", ["gap", "gap"], ["square"])],
        [("x", TensorProto.FLOAT, ["n", 2])],
        [("square", TensorProto.FLOAT, ["n", 1])],
        signs=np.array([[1], [-1]], np.float32),
    )
    return model, random.uniform(-1, 1, (300, 1)) + random.normal(0, 0.02, (300, 2))


def mixed_types():
    """Adds a Boolean, an integer, and a time whose changes are below what float32 can hold."""
    random = np.random.default_rng(3)
    model = graph(
        [
            helper.make_node("Sub", ["time", "start"], ["since"]),
            helper.make_node("Cast", ["file"], ["files"], to=TensorProto.DOUBLE),
            helper.make_node("Cast", ["member"], ["bonus"], to=TensorProto.DOUBLE),
            helper.make_node("Sum", ["since", "files", "bonus"], ["flagged"]),
        ],
        [("time", TensorProto.DOUBLE, ["n", 1]), ("file", TensorProto.INT64, ["n", 1]), ("member", TensorProto.BOOL, ["n", 1])],
        [("flagged", TensorProto.DOUBLE, ["n", 1])],
        start=np.array(2.0**25),
    )
    columns = {"time": 2**25 + 4 * random.random(300), "file": random.integers(0, 4, 300), "member": random.random(300) < 0.5}
    return model, pd.DataFrame(columns)


def answers(model, samples):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    feed = {}
    for tensor in model.graph.input:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.type.tensor_type.elem_type)
        feed[tensor.name] = np.asarray(samples if len(model.graph.input) == 1 else samples[[tensor.name]], dtype)
    return session.run(None, feed)
