"""Installs the package in new virtual environments, and runs the README's example there."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import models
from servers import listening

PROJECT = Path(__file__).resolve().parents[1]
CHECKOUT = PROJECT.parents[1]
PIP = [sys.executable, "-m", "pip", "--no-cache-dir", "--disable-pip-version-check"]
README_ADDRESS = "127.0.0.1:8443"


def run(*command, cwd, path=os.environ["PATH"]):
    return subprocess.check_output(command, cwd=cwd, env=os.environ | {"PATH": path}, text=True)


def wheel_from_sdist(folder):
    build = f"import hecc_build; print(hecc_build.build_sdist({str(folder)!r}))"
    sdist = run(sys.executable, "-c", build, cwd=PROJECT / "backend").strip()
    run(*PIP, "wheel", "--no-index", sdist, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    assert not wheel.name.endswith("-any.whl")
    return wheel


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readmes_example_in_a_new_environment(source, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    scripts = tmp_path / "venv/bin"
    python, without_go = scripts / "python", {"cwd": tmp_path, "path": str(scripts)}
    assert shutil.which("go", path=scripts) is None
    install = [*PIP, "--python", python, "install", "--no-index"]
    if source == "wheel":
        run(*install, wheel_from_sdist(tmp_path), **without_go)
    else:
        run(*install, f"git+{CHECKOUT.as_uri()}", cwd=tmp_path)

    # So far the environment holds nothing else, not even NumPy.
    package = Path(run(python, "-c", "import hecc; print(hecc.__file__)", **without_go).strip()).parent
    assert package.is_relative_to(tmp_path) and (package / "py.typed").exists()
    assert "compile" in run("hecc", "--help", **without_go)
    assert "keygen" in run("hecc-client", "--help", **without_go)

    (package.parent / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    table, outcomes = models.loans()
    table["region"] = table.region.replace("NA", "North")  # which read_csv takes for a gap
    table.drop(columns="amount").assign(outcome=outcomes).to_csv(tmp_path / "loans.csv", index=False)
    example = (PROJECT / "README.md").read_text().partition("## Example")[2]
    compiling, serving, predicting = re.findall(r"```\w+\n(.*?)```", example, re.DOTALL)[:3]
    assert len([line for line in (compiling + predicting).splitlines() if line]) <= 10

    keep = "X.to_pickle('X.pickle'); import onnx; onnx.save(skl2onnx.to_onnx(model, X[:1], options={'zipmap': False}), 'm.onnx')"
    run(python, "-c", compiling + keep, **without_go)
    with listening(["sh", "-c", serving.replace(README_ADDRESS, "127.0.0.1:0")], tmp_path) as address:
        resume = "import hecc, pandas; X = pandas.read_pickle('X.pickle')\n"
        run(python, "-c", resume + predicting.replace(README_ADDRESS, address) + "answers.to_pickle('y.pickle')", **without_go)

    got = pd.read_pickle(tmp_path / "y.pickle")
    labels, scores = models.answers(onnx.load(tmp_path / "m.onnx"), table[:20])
    assert list(got.label) == list(labels)
    assert_allclose(got[["probabilities[defaulted]", "probabilities[repaid]"]], scores, atol=2e-3)


def test_building_without_go_says_so(tmp_path):
    result = subprocess.run(
        [*PIP, "wheel", "--no-index", PROJECT], cwd=tmp_path, env={"PATH": ""}, capture_output=True, text=True, check=False
    )
    assert result.returncode != 0
    assert "no go on the PATH" in result.stderr
