"""Fetches the control plane's programs from conda-forge into the user's cache."""

import asyncio
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

import platformdirs
import rattler

from respread.messages import RespreadError

KUBERNETES = "1.34"
_PLATFORMS = {("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "x86_64"), ("darwin", "arm64")}


def control_plane_programs(version: str = KUBERNETES) -> Path:
    packages = [f"kubernetes-server {version}.*", f"kubernetes-client {version}.*", "etcd"]
    return programs(f"kubernetes-{version}", packages)


def programs(name: str, packages: list[str]) -> Path:
    """The directory with the packages' programs. Only the first call needs the network."""
    if (sys.platform, platform.machine()) not in _PLATFORMS:
        raise RespreadError(
            f"the sandbox cannot run on {sys.platform} {platform.machine()}; "
            "it needs Linux (WSL will do) or macOS, on x86-64 or arm64"
        )
    home = platformdirs.user_cache_path("respread") / name
    if not home.exists():
        print(f"Fetching {', '.join(packages)} from conda-forge into {home}", file=sys.stderr)
        try:
            _fetch(packages, home)
        except Exception as error:  # Rattler's errors have no base class of their own.
            cause = " ".join(str(error).split())[:300]
            raise RespreadError(f"cannot fetch {name} from conda-forge: {cause}") from error
    return home / "bin"


def _fetch(packages: list[str], home: Path) -> None:
    """Installs the packages in `home`, which appears whole or not at all, even if two processes
    fetch at once."""
    home.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".fetching-", dir=home.parent))
    try:
        asyncio.run(_install(packages, scratch))
        try:
            (scratch / "prefix").rename(home)
        except OSError:
            if not home.exists():
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


async def _install(packages: list[str], scratch: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        target_prefix=os.fspath(scratch / "prefix"),
        cache_dir=scratch / "packages",
        show_progress=sys.stderr.isatty(),
    )
