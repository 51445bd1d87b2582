import hashlib
import json

import pytest

import hecc
from servers import serve


def test_the_program_is_downloaded_and_pinned(credit, signs):
    client = hecc.Client(credit.address, not_attested=True, program_sha256=credit.report["program"])
    assert client.description == credit.client.description
    assert list(client.predict(credit.samples[:3]).label) == list(credit.client.predict(credit.samples[:3]).label)
    for program in (None, credit.folder / "program.json"):
        with pytest.raises(hecc.HeccError, match=signs.report["program"][:12]):
            hecc.Client(credit.address, program, not_attested=True, program_sha256=signs.report["program"])


@pytest.mark.parametrize("options", [{}, {"not_attested": True, "policy": "policy.json"}])
def test_trust_is_chosen_once(credit, options):
    with pytest.raises(hecc.HeccError, match="give one of"):
        hecc.Client(credit.address, credit.folder, **options)


def test_a_policy_holds_the_program_and_the_server(credit, signs, tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps({"program": credit.report["program"], "mrenclave": "ab" * 32}))
    with pytest.raises(hecc.HeccError, match=credit.report["program"][:12]):
        hecc.Client(signs.address, signs.folder, policy=policy)
    client = hecc.Client(credit.address, credit.folder, policy=policy, wait=0)
    with pytest.raises(hecc.HeccError, match="enclave"):
        client.predict(credit.samples[:1])


def test_a_token_and_a_certificate(credit, tmp_path):
    (tmp_path / "token").write_text("open-sesame-0123456789")
    with serve(credit.folder, f"--token-file={tmp_path}/token", f"--state={tmp_path}/state") as address:

        def predict(token, state):
            client = hecc.Client(address, credit.folder, not_attested=True, token=token, ca=state / "state/tls.crt", wait=0)
            return client.predict(credit.samples[:1])

        assert predict("open-sesame-0123456789", tmp_path).label.notna().all()
        with pytest.raises(hecc.HeccError, match="token"):
            predict("open-barley-0123456789", tmp_path)
        with pytest.raises(hecc.HeccError, match="certificate"):
            predict("open-sesame-0123456789", credit.folder)


def test_a_simulated_enclaves_receipts(credit, tmp_path):
    with serve(credit.folder, "--enclave=simulated", f"--state={tmp_path}") as address:
        rows = credit.samples[:3].assign(amount=[9e3, 1e12, 8e3])
        with pytest.warns(hecc.HeccWarning, match="protects nothing"), pytest.warns(hecc.FlaggedWarning):
            got = hecc.Client(address, credit.folder, simulated_enclave=True).predict(rows)
    assert list(got.label[::2]) == list(credit.client.predict(rows[::2]).label)
    revision = hashlib.sha256((credit.folder / "weights.bin").read_bytes()).hexdigest()
    assert got.revision.fillna("none").tolist() == [revision, "none", revision]


def test_the_server_of_another_model_is_named_as_that(credit, convolution):
    for ours, theirs in [(credit, convolution), (convolution, credit)]:
        with pytest.raises(hecc.HeccError, match=rf"the server runs another program \({theirs.report['program'][:12]}"):
            hecc.Client(theirs.address, ours.folder, not_attested=True).predict(ours.samples[:1])


def test_a_server_that_is_away_and_a_program_that_is_absent(credit, nobody, tmp_path):
    with pytest.raises(hecc.HeccError, match="refused"):
        hecc.Client(nobody, credit.folder, not_attested=True, wait=0).predict(credit.samples[:1])
    with pytest.raises(hecc.HeccError, match="program.json: No such file"):
        hecc.Client(nobody, tmp_path, not_attested=True)


def test_the_certificate_of_a_pccs_reaches_the_command(credit, tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps({"program": credit.report["program"], "mrenclave": "ab" * 32}))
    with pytest.raises(hecc.HeccError, match="pccs.ca needs"):
        hecc.Client(credit.address, credit.folder, policy=policy, pccs_ca=tmp_path / "pccs.crt").predict(credit.samples[:1])
