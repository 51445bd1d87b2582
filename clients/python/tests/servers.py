"""Real servers, on free ports of the loopback interface."""

import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def listening(command, folder):
    """Runs a command until the block ends, and gives the address that it logs."""
    with tempfile.NamedTemporaryFile(dir=folder) as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + 600
            while not (found := re.search(r"listening address=(\S+)\s", said := Path(log.name).read_text())):
                assert server.poll() is None and time.monotonic() < deadline, said
                time.sleep(0.05)
            yield found[1]
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def serve(folder, *flags, command="server"):
    subprocess.run(["go", "build", "-trimpath", "-ldflags=-s -w", "-o", "bin/", f"./cmd/{command}"], cwd=folder, check=True)
    return listening([f"bin/{command}", "serve", "--weights=weights.bin", "--listen=127.0.0.1:0", *flags], folder)
