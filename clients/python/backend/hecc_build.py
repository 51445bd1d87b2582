"""Builds the package as PEP 517 and PEP 660 ask. It needs Go and no Python library, so pip fetches nothing."""

import base64
import hashlib
import io
import os
import shutil
import stat
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
CHECKOUT = PROJECT.parents[1]
PACKAGE = PROJECT / "src" / "hecc"

VERSION = "0.1.0"
RELEASE = f"hecc-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.2
Name: hecc
Version: {VERSION}
Summary: Compile ONNX models to run on encrypted inputs, and call their servers
Requires-Python: >=3.10
Provides-Extra: numpy
Requires-Dist: numpy; extra == "numpy"
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

"""
ENTRY_POINTS = """\
[console_scripts]
hecc = hecc._commands:hecc
hecc-client = hecc._commands:hecc_client
"""
# The programs are linked statically, so any C library will do.
PLATFORMS = {
    "linux/amd64": ["manylinux2014_x86_64", "musllinux_1_1_x86_64"],
    "linux/arm64": ["manylinux2014_aarch64", "musllinux_1_1_aarch64"],
    "darwin/amd64": ["macosx_12_0_x86_64"],
    "darwin/arm64": ["macosx_12_0_arm64"],
    "windows/amd64": ["win_amd64"],
}


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    files = {f"hecc/{path.name}": path.read_bytes() for path in [*PACKAGE.glob("*.py"), PACKAGE / "py.typed"]}
    with tempfile.TemporaryDirectory() as folder:
        _build_programs(Path(folder))
        files |= {f"hecc/bin/{path.name}": path.read_bytes() for path in Path(folder).iterdir()}
    return _write_wheel(Path(wheel_directory), files)


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    _build_programs(PACKAGE / "bin")
    return _write_wheel(Path(wheel_directory), {"hecc.pth": os.fsencode(PACKAGE.parent) + b"\n"})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    # Only what git tracks, so that no key or sample that lies in the checkout is published.
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=CHECKOUT)
    name, metadata = f"{RELEASE}.tar.gz", _metadata()
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        for path in os.fsdecode(tracked).split("\0")[:-1]:
            archive.add(CHECKOUT / path, f"{RELEASE}/{path}")
        member = tarfile.TarInfo(f"{RELEASE}/PKG-INFO")
        member.size = len(metadata)
        archive.addfile(member, io.BytesIO(metadata))
    return name


def _metadata() -> bytes:
    return METADATA.encode() + (PROJECT / "README.md").read_bytes()


def _go(*arguments: str) -> str:
    if shutil.which("go") is None:
        raise SystemExit("hecc is built with Go, and there is no go on the PATH: install Go 1.26, or install hecc from a wheel")
    return subprocess.check_output(["go", *arguments], cwd=CHECKOUT, env=os.environ | {"CGO_ENABLED": "0"}, text=True)


def _build_programs(folder: Path) -> None:
    _go("build", "-trimpath", "-ldflags=-s -w", "-o", f"{folder}{os.sep}", "./cmd/hecc", "./cmd/hecc-client")


def _write_wheel(folder: Path, files: dict[str, bytes]) -> str:
    target = "/".join(_go("env", "GOOS", "GOARCH").split())
    if target not in PLATFORMS:
        raise SystemExit(f"there is no wheel of hecc for {target}, only for {', '.join(PLATFORMS)}")
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in PLATFORMS[target])
    info = f"{RELEASE}.dist-info"
    files = dict(sorted(files.items())) | {
        f"{info}/METADATA": _metadata(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: hecc_build\nRoot-Is-Purelib: false\n{tags}".encode(),
        f"{info}/entry_points.txt": ENTRY_POINTS.encode(),
    }
    record = "".join(f"{path},sha256={_digest(content)},{len(content)}\n" for path, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    name = f"{RELEASE}-py3-none-{'.'.join(PLATFORMS[target])}.whl"
    with zipfile.ZipFile(folder / name, "w") as wheel:
        for path, content in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = (stat.S_IFREG | (0o755 if path.startswith("hecc/bin/") else 0o644)) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)
    return name


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
