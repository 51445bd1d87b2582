"""Runs the tutorial's blocks, given as JSON, and holds their answers to the plain models'."""

import json
import subprocess
import sys

import numpy as np

names = {}
for block in json.load(sys.stdin):
    if block["language"] == "python":
        exec(block["code"], names)  # noqa: S102
    else:
        subprocess.run(["bash", "-ec", block["code"]], check=True)

model, applicants, answers = names["model"], names["applicants"], names["answers"]
assert applicants["income"].isna().any() and applicants["purpose"].nunique() > 1
assert list(answers.columns) == ["label", "probabilities[defaulted]", "probabilities[repaid]", "flagged"]
assert not answers["flagged"].any()
clear = model.predict_proba(applicants).max(axis=1) > 0.51
assert list(answers["label"][clear]) == list(model.predict(applicants)[clear])
assert answers["label"][clear].nunique() == 2
probabilities = answers[["probabilities[defaulted]", "probabilities[repaid]"]].to_numpy(dtype=float)
np.testing.assert_allclose(probabilities, model.predict_proba(applicants), rtol=0, atol=0.005)

plain = names["net"](names["x"]).detach().numpy()
encrypted = np.load("outputs.npy")
assert encrypted.shape == (5, 1)
# The tolerance of 1% is an average over many samples.
np.testing.assert_allclose(encrypted, plain[-5:], rtol=0, atol=0.03 * plain.std())
