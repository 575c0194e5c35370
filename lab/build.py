"""Builds what the guests boot, from Debian's and conda-forge's packages and this checkout."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from respread.sandbox import binaries
from tests.support.released_version import COMMIT, ROOT, check_out

CACHE = platformdirs.user_cache_path("respread") / "lab"
BOOT = CACHE / "boot"
"""Has the kernel, the initrd and the root disk."""
BUSYBOX_IMAGE = "lab/busybox:1"
RELEASED_TAG = "released"

_GUEST = Path(__file__).with_name("guest")
_BUILDAH = ("buildah", f"--root={CACHE / 'containers'}", f"--runroot={CACHE / 'run'}")
_CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
_BASE, _MACHINE = "localhost/lab-base", "localhost/lab-machine"
# Under the name that the chart has by default.
_TODAYS, _RELEASED = (
    "docker.io/library/respread:0.1.0",
    f"docker.io/library/respread:{RELEASED_TAG}",
)
_BUSYBOX = f"docker.io/{BUSYBOX_IMAGE}"
_IMAGE_SOURCES = ("Dockerfile", "pyproject.toml", "requirements/runtime.txt", "operator")


def everything() -> None:
    """Also fetches the host's programs, as the lab has no way out."""
    binaries.control_plane_programs()
    helm()
    CACHE.mkdir(parents=True, exist_ok=True)
    guest, sources = _digest([_GUEST]), _digest(ROOT / each for each in _IMAGE_SOURCES)
    _once("base", "trixie", _base)
    _once("machine", _digest([_GUEST / "Containerfile"]), _machine)
    _once("released", COMMIT, _released)
    _once("respread", sources, lambda: _image(_TODAYS, ROOT, "--target=agents"))
    _once("disk", f"{guest} {sources} {COMMIT} {binaries.KUBERNETES}", _disk)


def helm() -> Path:
    return binaries.programs("helm", ["kubernetes-helm 4.*"]) / "helm"


def _once(name: str, version: str, make: Callable[[], None]) -> None:
    stamp = CACHE / f"{name}.built"
    if not stamp.exists() or stamp.read_text() != version:
        print(f"Building the lab's {name} in {CACHE}", file=sys.stderr)
        stamp.unlink(missing_ok=True)
        make()
        stamp.write_text(version)


def _base() -> None:
    """Stands in for python:3.13-slim, which is Debian 13 too."""
    with _container("scratch") as (name, root):
        packages = "--include=ca-certificates,python3,python3-venv"
        _run("debootstrap", "--variant=minbase", packages, "trixie", root)
        _run("chroot", root, "apt-get", "clean")
        _run(*_BUILDAH, "commit", name, _BASE)


def _machine() -> None:
    _image(_MACHINE, _GUEST, "--target=machine")
    _image(_BUSYBOX, _GUEST, "--target=busybox")


def _released() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _image(_RELEASED, check_out(Path(folder)), "--target=plain")


def _image(name: str, context: Path, target: str) -> None:
    # pip has to trust what the host trusts, such as a proxy.
    flags = ("--layers", "--isolation=chroot", f"--volume={_CA_BUNDLE}:{_CA_BUNDLE}:ro")
    _run(*_BUILDAH, "build", *flags, f"--build-arg=BASE_IMAGE={_BASE}", target, "-t", name, context)


def _disk() -> None:
    version = binaries.KUBERNETES
    programs = binaries.programs(f"kubelet-{version}", [f"kubernetes-node {version}.*"])
    shutil.rmtree(BOOT, ignore_errors=True)
    BOOT.mkdir()
    # In a copy, as containerd cannot unpack layers inside buildah's own overlay.
    with _container(_MACHINE) as (_, mounted), tempfile.TemporaryDirectory(dir=CACHE) as folder:
        _run("cp", "--archive", mounted, root := Path(folder, "root"))
        shutil.copy(programs / "kubelet", root / "usr/bin")
        shutil.copytree(_GUEST, root / "lab")
        for number, image in enumerate((_BUSYBOX, _RELEASED, _TODAYS)):
            _run(*_BUILDAH, "push", image, f"docker-archive:{root}/lab/{number}.tar:{image}")
        # The guest's own containerd unpacks them here, which takes minutes under emulation.
        _run("unshare", "--net", "--pid", "--mount", "--kill-child", "chroot", root, "/lab/prepare")
        for name in ("vmlinuz", "initrd"):
            shutil.move(root / name, BOOT)
        _run("mke2fs", "-q", "-t", "ext4", "-d", root, BOOT / "root.raw", "8G")
    _run(*_BUILDAH, "rmi", "--prune")


@contextmanager
def _container(image: str) -> Iterator[tuple[str, Path]]:
    name = _run(*_BUILDAH, "from", "--pull-never", image)
    try:
        yield name, Path(_run(*_BUILDAH, "mount", name))
    finally:
        _run(*_BUILDAH, "rm", name)


def _digest(paths: Iterable[Path]) -> str:
    found = (each for path in paths for each in (path, *path.rglob("*")) if each.is_file())
    files = sorted(each for each in found if "__pycache__" not in each.parts)
    return hashlib.sha256(b"".join(os.fsencode(f.name) + f.read_bytes() for f in files)).hexdigest()


def _run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        words = " ".join(map(str, command))
        sys.exit(f"{result.stdout[-2000:]}{result.stderr[-2000:]}\nThis failed: {words}")
    return result.stdout.strip()
