import hashlib
import inspect
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

import hecc
import models
from servers import serve


def described(folder):
    return hecc.Client("127.0.0.1:0", folder, not_attested=True).description


def test_the_report_names_the_program(credit):
    assert credit.report["program"] == hashlib.sha256((credit.folder / "program.json").read_bytes()).hexdigest()
    assert credit.report["calibration_samples"] == len(credit.samples)


def test_every_form_of_model_and_samples_gives_one_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, images = models.convolution()
    Path("-my model.onnx").write_bytes(model.SerializeToString())
    np.save("images.npy", images)
    forms = [(model, images), (model.SerializeToString(), {"image": images}), ("-my model.onnx", Path("images.npy"))]
    reports = [hecc.compile(form, calibration=samples, output="-out") for form, samples in forms]
    assert reports[0] == reports[1] == reports[2]


def test_every_flag_is_an_argument():
    usage = subprocess.check_output([Path(sys.executable).with_name("hecc"), "compile", "--help"], text=True)
    flags = {name.replace("-", "_") for name in re.findall(r"^ +(?:-\w, )?--([\w-]+)", usage, re.MULTILINE)}
    assert flags - set(inspect.signature(hecc.compile).parameters) == {"help", "json"}


def test_arguments_reach_the_compiler(tmp_path):
    model, _ = models.convolution(side="side")
    options = {"shape": {"image": (1, 2, 9, 9)}, "input_range": (-2, 3), "batch": 4, "tolerance": 0.002, "memory": 2**30}
    with pytest.warns(hecc.HeccWarning, match="-2:3"):
        report = hecc.compile(model, output=tmp_path, **options)
    assert report["tolerance"] == 0.002
    assert report["batch"] >= 4
    assert described(tmp_path)["inputs"][0]["shape"] == [2, 9, 9]


def test_fixed_inputs_are_constants(tmp_path):
    model = models.graph(
        [helper.make_node("Where", ["keep", "gains", "zero"], ["kept"]), helper.make_node("Mul", ["x", "kept"], ["y"])],
        [("x", TensorProto.FLOAT, ["n", 2]), ("gains", TensorProto.FLOAT, [2]), ("keep", TensorProto.BOOL, [])],
        [("y", TensorProto.FLOAT, ["n", 2])],
        zero=np.array(0, np.float32),
    )
    hecc.compile(
        model,
        output=tmp_path,
        calibration=np.random.default_rng(0).random((300, 2)),
        fix={"gains": np.array([0.5, 2]), "keep": True},
    )
    assert [tensor["name"] for tensor in described(tmp_path)["inputs"]] == ["x"]


def test_a_retrained_model_serves_the_old_client(credit, tmp_path):
    retrained, table = models.credit(trained_on=600)
    report = hecc.compile(retrained, calibration=table, output=tmp_path, like=credit.folder)
    assert report["program"] == credit.report["program"]
    with serve(tmp_path) as address:
        got = hecc.Client(address, credit.folder, not_attested=True).predict(table[:20]).iloc[:, 1:3].to_numpy()
    old, new = (models.answers(model, table[:20])[1] for model in (credit.model, retrained))
    assert abs(got - new).max() < 2e-3 < abs(got - old).max()


def test_keys_stay_within_a_size(convolution, tmp_path):
    most = convolution.report["key_bytes"] - 1
    report = hecc.compile(convolution.model, calibration=convolution.samples, output=tmp_path, max_keys=most)
    assert report["key_bytes"] <= most
    with pytest.raises(hecc.HeccError, match="max-keys"):
        hecc.compile(convolution.model, calibration=convolution.samples, output=tmp_path, max_keys="1KiB")


def test_the_compilers_warnings_are_pythons(tmp_path):
    model, table = models.signs()
    table.iloc[5, 0] = 1e9
    with pytest.warns(hecc.HeccWarning, match="wild outliers") as caught:
        hecc.compile(model, calibration=table, output=tmp_path)
    assert "sample 6" in caught[0].message.message
    assert "mend or remove" in caught[0].message.hints[0]
    assert caught[0].filename == __file__


def test_a_refusal_has_its_hints_as_values(tmp_path):
    model, table = models.credit()
    with pytest.raises(hecc.HeccError) as caught:
        hecc.compile(model, calibration=table.rename(columns={"age": "years"}), output=tmp_path / "out")
    error = pickle.loads(pickle.dumps(caught.value))
    assert re.fullmatch(r'calibration: .*no column is named "age"', error.message)
    assert len(error.hints) == 1 and '"years"' in error.hints[0] and error.hints[0] in str(error)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("model", "options", "kind", "cause"),
    [
        (b"no model", {}, hecc.HeccError, "^model: "),
        ("absent.onnx", {}, hecc.HeccError, "^absent.onnx: no such file"),
        ("absent.onnx", {"tolerance": 0}, hecc.HeccError, "between 0 and 1$"),
        (object(), {}, TypeError, "skl2onnx"),
    ],
)
def test_bad_arguments_are_named(tmp_path, model, options, kind, cause):
    with pytest.raises(kind, match=cause):
        hecc.compile(model, output=tmp_path, **options)
