import socket
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

import hecc
import models
from servers import serve


@pytest.fixture(scope="session", autouse=True)
def keys_out_of_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HECC_KEYS", str(tmp_path_factory.mktemp("keys")))
        yield


@contextmanager
def served(folder, model, samples, *flags):
    report = hecc.compile(model, calibration=samples, output=folder)
    with serve(folder, *flags) as address:
        client = hecc.Client(address, folder, not_attested=True)
        yield SimpleNamespace(model=model, samples=samples, folder=folder, report=report, address=address, client=client)


@pytest.fixture(scope="session")
def credit(tmp_path_factory):
    with served(tmp_path_factory.mktemp("credit"), *models.credit()) as service:
        yield service


@pytest.fixture(scope="session")
def signs(tmp_path_factory):
    with served(tmp_path_factory.mktemp("signs"), *models.signs()) as service:
        yield service


@pytest.fixture(scope="session")
def convolution(tmp_path_factory):
    with served(tmp_path_factory.mktemp("convolution"), *models.convolution()) as service:
        yield service


@pytest.fixture(scope="session")
def mixed_types(tmp_path_factory):
    with served(tmp_path_factory.mktemp("mixed"), *models.mixed_types()) as service:
        yield service


@pytest.fixture
def nobody():
    """An address that refuses connections, since its port is held and not listened on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
