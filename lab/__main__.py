"""Builds the guests' disk, and runs a command in namespaces that nothing can leave or outlive."""

import os
import shutil
import sys

from lab import build

_PACKAGES_BY_PROGRAM = {
    "qemu-system-x86_64": "qemu-system-x86",
    "qemu-img": "qemu-utils",
    "debootstrap": "debootstrap",
    "buildah": "buildah",
    "ip": "iproute2",
    "mke2fs": "e2fsprogs",
    "ipmitool": "ipmitool",
}


def main(command: list[str]) -> None:
    if os.geteuid() != 0:
        sys.exit("The lab needs root, to build a disk and to make a network of its own.")
    if missing := [p for program, p in _PACKAGES_BY_PROGRAM.items() if not shutil.which(program)]:
        sys.exit(f"The lab needs: apt-get install --no-install-recommends {' '.join(missing)}")
    build.everything()
    # The kernel kills every process of a PID namespace when its first one ends.
    os.execvp("unshare", ["unshare", "--net", "--pid", "--mount-proc", "--kill-child", *command])


main(sys.argv[1:])
