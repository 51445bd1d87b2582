"""Exports pipelines that were trained on a made-up table with text and gaps: export_tables.py DIR [NAME ...].

Each folder gets model.onnx, calibration.npz, inputs.npz and onnxruntime's answers.
Needs pandas, scikit-learn, skl2onnx, xgboost, lightgbm, onnxmltools, torch and onnxruntime.
"""
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pandas as pd
import torch
from lightgbm import LGBMClassifier
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, neural_network, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

ROWS, CALIBRATION, SAMPLES = 6000, 400, 100
NUMBERS, TEXTS = ["miles", "age", "price", "power"], ["make", "fuel", "body"]

Arrays = dict[str, np.ndarray]
Export = tuple[onnx.ModelProto, Arrays]
EXPORTS: dict[str, Callable[[], Export]] = {}


def export(function: Callable[[], Export]) -> Callable[[], Export]:
    EXPORTS[function.__name__] = function
    return function


def cars() -> tuple[pd.DataFrame, np.ndarray]:
    """Returns cars, and what their repairs cost. The last rows have a make that no model has seen."""
    random = np.random.default_rng(1)
    makes = ["Škoda", "Citroën", 'the "other" one', *(f"make {i}" for i in range(37))]
    make, postcode = random.zipf(1.4, ROWS) % len(makes), random.integers(600, size=ROWS)
    table = pd.DataFrame({
        "miles": random.lognormal(10.5, 0.6, ROWS), "age": random.integers(20, size=ROWS),
        "price": random.lognormal(9.5, 0.5, ROWS), "power": random.normal(110, 30, ROWS),
    }).astype(np.float32)
    cost = (table.miles / 100 + 30 * table.age + 4 * table.power + random.normal(0, 200, len(makes))[make]
            + random.normal(0, 100, 600)[postcode] + random.normal(0, 60, ROWS)).to_numpy()
    table = table.mask(random.random(table.shape) < 0.08)
    table["make"] = pd.Series(np.array(makes)[make], dtype=object)
    table["fuel"] = pd.Series(random.choice(["petrol", "diesel", "electric", ""], ROWS, p=[0.5, 0.3, 0.1, 0.1]), dtype=object)
    table["body"] = pd.Series(random.choice(["van", "estate", "coupé"], ROWS), dtype=object)
    table["postcode"] = 10000 + 137 * postcode
    table.loc[ROWS - 3:, "make"] = "unheard of"
    return table, cost + 150 * (table.fuel == "diesel").to_numpy() + 100 * table.price.isna().to_numpy()


def grades(cost: np.ndarray, *names: Any) -> np.ndarray:
    return np.asarray(pd.qcut(cost, len(names), labels=list(names)).tolist())


def pipeline(steps: list[tuple], last: Any, target: Callable[[np.ndarray], np.ndarray]) -> Export:
    table, cost = cars()
    table = table[list(dict.fromkeys(name for _, names in steps for name in names))]
    fitted = make_pipeline(make_column_transformer(*steps, sparse_threshold=0), last).fit(table[:-SAMPLES], target(cost)[:-SAMPLES])
    model = to_onnx(fitted, table[:1], target_opset={"": 18, "ai.onnx.ml": 3})
    return model, {name: np.array(column.tolist(), str if column.dtype == object else column.dtype)[:, None] for name, column in table.items()}


def scaled() -> tuple:
    return make_pipeline(SimpleImputer(strategy="median"), preprocessing.StandardScaler()), NUMBERS


def one_hot(names: list[str] = TEXTS) -> tuple:
    return preprocessing.OneHotEncoder(handle_unknown="ignore"), names


def ordinal() -> tuple:
    return preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), TEXTS


def matrix() -> tuple[np.ndarray, np.ndarray]:
    """Returns the table with its categories as pandas numbers them."""
    table, cost = cars()
    for name in [*TEXTS, "postcode"]:
        table[name] = table[name].astype("category").cat.codes
    table.loc[::13, "make"] = np.nan
    return table.to_numpy(np.float32), cost


@export
def lightgbm_categories() -> Export:
    x, cost = matrix()
    trees = LGBMClassifier(n_estimators=60, verbose=-1, n_jobs=1).fit(x[:-SAMPLES], grades(cost, 0, 1)[:-SAMPLES], categorical_feature=[4, 5, 6, 7])
    return onnxmltools.convert_lightgbm(trees, initial_types=[("X", FloatTensorType([None, 8]))]), {"X": x}


@export
def xgboost_three_classes() -> Export:
    x, cost = matrix()
    trees = XGBClassifier(n_estimators=30, max_depth=4, n_jobs=1).fit(x[:-SAMPLES], grades(cost, 0, 1, 2)[:-SAMPLES])
    return onnxmltools.convert_xgboost(trees, initial_types=[("X", FloatTensorType([None, 8]))]), {"X": x}


@export
def hist_gradient_boosting() -> Export:
    return pipeline([("passthrough", NUMBERS), ordinal()], ensemble.HistGradientBoostingRegressor(max_iter=50), lambda cost: cost)


@export
def network() -> Export:
    last = neural_network.MLPClassifier((32, 16), max_iter=60, random_state=1)
    return pipeline([scaled(), one_hot()], last, lambda cost: grades(cost, "low", "middle", "high"))


@export
def imputed_text() -> Export:
    fuel = make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), preprocessing.OneHotEncoder())
    return pipeline([scaled(), (fuel, ["fuel", "body"])], linear_model.LogisticRegression(), lambda cost: grades(cost, "cheap", "dear"))


@export
def postcodes() -> Export:
    return pipeline([scaled(), one_hot(["postcode"]), one_hot()], linear_model.Ridge(), lambda cost: cost)


@export
def target_encoding() -> Export:
    steps = [scaled(), (preprocessing.TargetEncoder(target_type="continuous"), TEXTS)]
    return pipeline(steps, ensemble.ExtraTreesRegressor(20, max_depth=7, random_state=1), lambda cost: cost)


@export
def binned() -> Export:
    bins = make_pipeline(SimpleImputer(), preprocessing.KBinsDiscretizer(6, encode="onehot-dense"))
    return pipeline([(bins, NUMBERS), one_hot()], linear_model.Ridge(), lambda cost: cost)


@export
def one_tree() -> Export:
    return pipeline([scaled(), one_hot()], tree.DecisionTreeClassifier(max_depth=9, random_state=1), lambda cost: grades(cost, "a", "b", "c"))


@export
def trees_beside_a_line() -> Export:
    voters = [("trees", ensemble.GradientBoostingRegressor(n_estimators=30)), ("line", linear_model.Ridge())]
    return pipeline([scaled(), one_hot()], ensemble.VotingRegressor(voters), lambda cost: cost)


@export
def support_vectors() -> Export:
    return pipeline([scaled(), one_hot(["fuel", "body"])], svm.SVR(epsilon=0.9), lambda cost: (cost - cost.mean()) / cost.std())


class Recommender(torch.nn.Module):
    """Unknown users share the first row."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.users, self.items, self.hours = (torch.nn.Embedding(size, 16) for size in (rows, rows, 7 * 24))
        self.head = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))

    def forward(self, user: torch.Tensor, item: torch.Tensor, when: torch.Tensor) -> torch.Tensor:
        u, i = self.users(torch.where(user < self.users.num_embeddings, user, 0)), self.items(item)
        return self.head(torch.cat([u, i, u * i, self.hours(when[:, 0] * 24 + when[:, 1])], 1))


def recommender_of(rows: int) -> Export:
    torch.manual_seed(1)
    random = np.random.default_rng(2)
    inputs = {"user": random.integers(rows * 1.1, size=ROWS), "item": random.integers(rows, size=ROWS), "when": random.integers([7, 24], size=(ROWS, 2))}
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        torch.onnx.export(Recommender(rows).eval(), tuple(torch.tensor(x[:1]) for x in inputs.values()), file.name, dynamo=False,
                          input_names=list(inputs), output_names=["rating"], dynamic_axes={name: {0: "N"} for name in inputs})
        return onnx.load(file.name), inputs


@export
def recommender() -> Export:
    return recommender_of(10_000)


@export
def large_recommender() -> Export:
    return recommender_of(60_000)


def save(folder: Path, model: onnx.ModelProto, data: Arrays) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    inputs = {name: x[-SAMPLES:] for name, x in data.items()}
    np.savez(folder / "calibration.npz", **{name: x[:CALIBRATION] for name, x in data.items()})
    np.savez(folder / "inputs.npz", **inputs)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    answers = {}
    for output, y in zip(session.get_outputs(), session.run(None, inputs)):
        y = np.array([[row[key] for key in sorted(row)] for row in y], np.float32) if isinstance(y, list) else y
        answers[output.name] = y.astype(str) if y.dtype == object else y
    if len(answers) == 1:
        np.save(folder / "expected.npy", *answers.values())
    else:
        np.savez(folder / "expected.npz", **answers)


if __name__ == "__main__":
    for chosen in sys.argv[2:] or EXPORTS:
        save(Path(sys.argv[1], chosen), *EXPORTS[chosen]())
