import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hecc
import models
from servers import serve

SCORES = ["probabilities[defaulted]", "probabilities[repaid]"]


def assert_credit(got, credit, rows):
    labels, scores = models.answers(credit.model, rows)
    assert list(got.columns) == ["label", *SCORES, "flagged"]
    assert list(got.label) == list(labels)
    assert_allclose(got[SCORES], scores, atol=2e-3)
    assert not got.flagged.any()


def test_a_frame_gets_onnxruntimes_answers(credit):
    rows = credit.samples[:60]
    assert set(rows.region) == set(models.REGIONS) and rows.income.isna().any()
    assert_credit(credit.client.predict(rows), credit, rows)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda rows: rows.iloc[:, ::-1], id="reordered"),
        pytest.param(lambda rows: rows.assign(at=pd.Timestamp(0), ratio=np.inf, notes=[{1: [b"\xff"]}] * len(rows)), id="extra"),
        pytest.param(lambda rows: rows.astype({"region": "category", "age": "category"}), id="categorical"),
        pytest.param(lambda rows: rows.astype({"age": "Int64", "income": "Float64", "region": "string"}), id="nullable"),
        pytest.param(lambda rows: rows.astype(object).where(rows.notna(), None), id="None"),
        pytest.param(lambda rows: rows.set_axis(["same"] * len(rows)), id="duplicate index"),
        pytest.param(lambda rows: rows.set_index(["purpose", "region"], drop=False), id="MultiIndex"),
    ],
)
def test_frames_as_they_come(credit, change):
    rows = credit.samples[:8]
    frame = change(rows)
    got = credit.client.predict(frame)
    assert_credit(got, credit, rows)
    pd.testing.assert_index_equal(got.index, frame.index)


def test_a_series_is_one_row(credit):
    got = credit.client.predict(credit.samples.loc[7])
    assert_credit(got, credit, credit.samples.loc[[7]])
    assert list(got.index) == [7]


def test_no_rows_need_no_server(credit, convolution, nobody):
    got = hecc.Client(nobody, credit.folder, not_attested=True, wait=0).predict(credit.samples[:0])
    pd.testing.assert_frame_equal(got, credit.client.predict(credit.samples[:1])[:0])
    client = hecc.Client(nobody, convolution.folder, not_attested=True, wait=0)
    assert client.predict(convolution.samples[:0]).shape == client.predict([]).shape == (0, 3, 2, 2)


@pytest.mark.parametrize("column", [pd.Series.to_numpy, list, lambda series: np.array(series.tolist())[:, None]])
def test_a_dict_of_arrays_gives_one(credit, column):
    rows = credit.samples[:8]
    got = credit.client.predict({name: column(rows[name]) for name in rows})
    labels, scores = models.answers(credit.model, rows)
    assert got["label"].tolist() == list(labels)
    assert_allclose(got["probabilities"].filled(), scores, atol=2e-3)


def test_a_masked_value_is_missing(credit):
    rows = credit.samples[1:3]
    got = credit.client.predict({**rows, "income": np.ma.array(rows.income, mask=True)})
    assert_allclose(got["probabilities"].filled(), models.answers(credit.model, rows.assign(income=np.nan))[1], atol=2e-3)


def test_an_unknown_or_missing_text_is_warned_of(credit):
    rows = credit.samples[:2]
    with pytest.warns(hecc.HeccWarning, match="^samples: .*region"):
        got = credit.client.predict(rows.assign(region=pd.array(["Atlantis", pd.NA], "string")))
    assert_credit(got, credit, rows.assign(region="Atlantis"))


def test_images(convolution):
    images = convolution.samples[:3]
    (want,) = models.answers(convolution.model, images)
    for form in (images, np.asfortranarray(images), list(images), images.tolist()):
        assert_allclose(convolution.client.predict(form).filled(), want, atol=0.05)
    flat = convolution.client.predict(pd.DataFrame(images.reshape(3, -1)))
    assert_allclose(flat[[f"maps[{i}]" for i in range(12)]], want.reshape(3, -1), atol=0.05)


def test_booleans_integers_and_float64(mixed_types):
    rows = mixed_types.samples[:12]
    (want,) = models.answers(mixed_types.model, rows)
    assert abs(rows.time.astype(np.float32) - rows.time).max() > 1
    for frame in (rows, rows.convert_dtypes()):
        got = mixed_types.client.predict(frame)
        assert_allclose(got[["flagged[0]"]], want, atol=0.06)
        assert not got.flagged.any()
    assert_allclose(mixed_types.client.predict(dict(rows)).filled(), want, atol=0.06)


def test_one_input_remembers_the_columns_of_its_calibration(signs):
    rows = signs.samples[:6]
    _, want = models.answers(signs.model, rows)
    for frame in (rows.iloc[:, ::-1].assign(id="x"), pd.DataFrame(rows.to_numpy())):
        assert_allclose(signs.client.predict(frame)[["probabilities[-1]", "probabilities[1]"]], want, atol=5e-3)


@pytest.mark.parametrize("column", [pd.Series.copy, list, lambda series: series.to_numpy()[:, None]])
def test_a_dict_may_name_the_columns_of_one_input(signs, column):
    rows = signs.samples[:3]
    got = signs.client.predict({"id": ["x", "y", "z"]} | {name: column(rows[name]) for name in reversed(rows.columns)})
    assert_allclose(got["probabilities"].filled(), models.answers(signs.model, rows)[1], atol=5e-3)


def test_one_row_is_read_by_its_labels(signs):
    row, want = signs.samples.iloc[4, ::-1], models.answers(signs.model, signs.samples[4:5])[1]
    assert_allclose(signs.client.predict(row).iloc[:, 1:3], want, atol=5e-3)
    assert_allclose(signs.client.predict(row.to_dict())["probabilities"].filled(), want, atol=5e-3)
    assert_allclose(signs.client.predict({"X": signs.samples[4:5].to_numpy()})["probabilities"].filled(), want, atol=5e-3)


@pytest.mark.parametrize("names", [[2, 0, 1], [30, 10, 20]])
def test_numbers_that_name_columns_are_names(tmp_path, names):
    model, table = models.signs()
    table.columns = names
    hecc.compile(model, calibration=table, output=tmp_path)
    with serve(tmp_path) as address:
        got = hecc.Client(address, tmp_path, not_attested=True).predict(table[:6].sort_index(axis=1))
    assert_allclose(got.iloc[:, 1:3], models.answers(model, table[:6])[1], atol=5e-3)


def test_a_flagged_row_is_no_label_of_minus_one(signs):
    rows = pd.DataFrame([[-1, 1, 0], [1e9, 0, 0], [1, -1, 0]], columns=signs.samples.columns, index=[5, 5, 5])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        frame, arrays = (signs.client.predict(form) for form in (rows, rows.to_numpy()))
    assert [each.category for each in caught] == [hecc.FlaggedWarning] * 2
    for each in caught:
        assert re.search(r'sample 2\n  sample 2: column "a" of input "X" is 1e\+09, outside .* range -\d', each.message.message)
    assert frame.flagged.tolist() == [False, True, False]
    assert frame.label.tolist() == [-1, pd.NA, 1]
    assert frame.iloc[1, :-1].isna().all()
    assert arrays["label"].tolist() == [-1, None, 1]
    assert arrays["probabilities"].mask.tolist() == [[False] * 2, [True] * 2, [False] * 2]


def test_an_overflow_is_said_to_flag_its_batch(tmp_path):
    # Each input is in range, but calibration never saw the two differ.
    model, samples = models.difference()
    hecc.compile(model, calibration=samples, output=tmp_path, batch=2)
    with serve(tmp_path) as address, pytest.warns(hecc.FlaggedWarning) as caught:
        got = hecc.Client(address, tmp_path, not_attested=True).predict([[0.5, 0.5], [1, -1], [0.5, 0.5]])
    assert got.mask.ravel().tolist() == [True, True, False]
    assert "sample 1, 2: the evaluation of a sample in its batch overflowed" in caught[0].message.message
    assert "out of range" not in caught[0].message.message


@pytest.mark.parametrize(
    ("service", "change", "cause"),
    [
        ("credit", lambda rows: rows.drop(columns="age"), 'no column is named "age"'),
        ("credit", lambda rows: rows.assign(age=[30, np.inf]), 'sample 2: "age"'),
        ("credit", lambda rows: rows.assign(age=["old", 30]), 'sample 1: "age" is "old"'),
        ("credit", lambda rows: pd.concat([rows, rows.age], axis=1), "two columns have one name"),
        ("credit", lambda rows: rows.to_numpy(), "the model needs 'income', "),
        ("signs", lambda rows: rows.assign(a=[1, None]), 'sample 2: "a"'),
        ("signs", lambda rows: rows.set_axis([1, 0, 2], axis=1), 'no column is named "a"'),
        ("signs", lambda rows: pd.Series([0.1, 0.2, 0.3], name="a"), "a Series is read as one row"),
        ("signs", lambda rows: pd.Series([0.1, 0.2, 0.3]), "a Series is read as one row"),
        ("credit", lambda rows: rows.age, "a Series is read as one row"),
        ("signs", lambda rows: dict(rows.drop(columns="é")), 'no column is named "é"'),
        ("signs", lambda rows: {**rows, "a": [1, 2, 3]}, "differ in length: 'a' has 3, 'b, c' has 2"),
        ("convolution", lambda images: pd.Series(images[0].ravel(), name="age"), "a Series is read as one row"),
        ("convolution", lambda images: pd.DataFrame(images.reshape(2, -1)).iloc[:, ::-1], "numbered out of order"),
        ("convolution", lambda images: images.transpose(0, 2, 3, 1), "transpose"),
    ],
)
def test_bad_samples_are_named(request, service, change, cause):
    service = request.getfixturevalue(service)
    with pytest.raises(hecc.HeccError, match=cause):
        service.client.predict(change(service.samples[:2]))


def test_assisted_mode(credit, tmp_path):
    report = hecc.compile(credit.model, calibration=credit.samples, output=tmp_path, mode="assisted")
    rows = credit.samples[:20]
    with serve(tmp_path, command="host") as host, serve(tmp_path, "--enclave=simulated", f"--host={host}") as address:
        client = hecc.Client(address, tmp_path, simulated_enclave=True, timeout=60, keys=tmp_path / "keys")
        with pytest.warns(hecc.HeccWarning, match="simulated enclave"):
            assert_credit(client.predict(rows), credit, rows)
        with pytest.raises(hecc.HeccError, match="assisted mode"):
            hecc.Client(address, tmp_path, not_attested=True)
        with pytest.warns(hecc.HeccWarning), pytest.raises(hecc.HeccError, match="program="):
            hecc.Client(address, simulated_enclave=True, program_sha256=report["program"], wait=0)
    assert not (tmp_path / "keys").exists()
