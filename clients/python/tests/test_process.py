import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hecc

WAITING = """
import hecc, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
hecc.Client(sys.argv[1], sys.argv[2], not_attested=True, token=input(), wait=120).predict([[1, 2, 3]])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_call_keeps_its_secrets_and_ends_at_an_interrupt(signs, nobody, tmp_path):
    command, environment = [sys.executable, "-c", WAITING, nobody, signs.folder], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as python:
        try:
            print("open-sesame-0123456789", file=python.stdin, flush=True)
            assert any("asking again" in line for line in python.stderr)
            (child,) = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(python.pid)], text=True).split()
            words = Path("/proc", child, "cmdline").read_text()
            assert "--token-file" in words and "sesame" not in words
            (folder,) = (path.parent for path in tmp_path.glob("*/samples.*"))
            assert folder.stat().st_mode & 0o777 == 0o700
        finally:
            python.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in python.stderr.read()
    assert not Path("/proc", child).exists()
    assert not list(tmp_path.iterdir())


def test_progress_in_a_log_in_a_notebook_and_nowhere(signs, capsys, monkeypatch):
    def shown(**options):
        hecc.Client(signs.address, signs.folder, not_attested=True, **options).predict(signs.samples[:1])
        return capsys.readouterr().err

    assert "hecc: evaluating\n" in shown()
    assert shown(progress=False) == ""
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    redrawn = shown()
    assert redrawn.startswith("\rhecc: evaluating") and redrawn.endswith(" \r") and "\n" not in redrawn
