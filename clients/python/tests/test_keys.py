import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose

import hecc
import models


def test_keys_are_private_and_kept(signs, tmp_path, monkeypatch):
    monkeypatch.delenv("HECC_KEYS")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    folder = tmp_path / "hecc/keys" / signs.report["program"]
    lines, secrets = [], set()
    for _ in range(2):
        hecc.Client(signs.address, signs.folder, not_attested=True, progress=lines.append).predict(signs.samples[:1])
        secrets.add((folder / "secret.key").read_bytes())
    assert len(secrets) == 1
    assert sum("keys, which are kept" in line for line in lines) == 1
    assert folder.stat().st_mode & 0o777 == 0o700

    (folder / "eval.keys").unlink()
    with pytest.raises(hecc.HeccError, match="remove the folder"):
        hecc.Client(signs.address, signs.folder, not_attested=True).predict(signs.samples[:1])


def test_clients_that_make_keys_together_end_with_one_set(signs, tmp_path):
    all_making_keys = threading.Barrier(3, timeout=60)

    def meet(line):
        if "keys, which are kept" in line:
            all_making_keys.wait()

    def predict(_):
        return hecc.Client(signs.address, signs.folder, not_attested=True, keys=tmp_path, progress=meet).predict(
            signs.samples[:4]
        )

    with ThreadPoolExecutor(3) as pool:
        for got in pool.map(predict, range(3)):
            assert_allclose(got.iloc[:, 1:3], models.answers(signs.model, signs.samples[:4])[1], atol=5e-3)
    assert [path.name for path in tmp_path.iterdir()] == [signs.report["program"]]
