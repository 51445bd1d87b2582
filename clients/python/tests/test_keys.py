import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose

import hecc
import models
from servers import serve


def test_keys_are_private_and_kept(signs, tmp_path, monkeypatch):
    monkeypatch.delenv("HECC_KEYS")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    lines, secrets = [], set()
    for _ in range(2):
        hecc.Client(signs.address, signs.folder, not_attested=True, progress=lines.append).predict(signs.samples[:1])
        (folder,) = (tmp_path / "hecc/keys" / signs.report["program"]).iterdir()
        secrets.add((folder / "secret.key").read_bytes())
    assert len(secrets) == 1
    assert sum("keys, which are kept" in line for line in lines) == 1
    assert {each.stat().st_mode & 0o777 for each in (folder, *folder.parents[:2])} == {0o700}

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
    assert [path.parent.name for path in tmp_path.glob("*/*")] == [signs.report["program"]]


def test_a_file_cannot_claim_the_keys_of_another(signs, tmp_path):
    original = (signs.folder / "program.json").read_bytes()
    claiming = original.replace(b'"spec"', f'"id":"{signs.report["program"]}","spec"'.encode(), 1)
    for text in (original, claiming):
        (tmp_path / "program.json").write_bytes(text)
        client = hecc.Client(signs.address, tmp_path, not_attested=True, keys=tmp_path / "keys")
        assert client.description["program"] == signs.report["program"]
        client.predict(signs.samples[:1])
    secrets = {path.parents[1].name: path.read_bytes() for path in tmp_path.glob("keys/*/*/secret.key")}
    assert secrets.keys() == {hashlib.sha256(text).hexdigest() for text in (original, claiming)}
    assert len(set(secrets.values())) == 2


def test_each_server_has_keys_of_its_own(signs, tmp_path):
    with serve(signs.folder, f"--state={tmp_path}/state") as other:
        for address, count in [(signs.address, 1), (f"https://{signs.address}/", 1), (other, 2)]:
            hecc.Client(address, signs.folder, not_attested=True, keys=tmp_path / "keys").predict(signs.samples[:1])
            assert len({path.read_bytes() for path in tmp_path.glob("keys/*/*/secret.key")}) == count
