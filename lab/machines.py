"""The guests, their BMCs and their cables."""

import re
import socket
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from lab.build import BOOT
from respread.sandbox.control_plane import ControlPlane

# The API server takes the first Service address, so that pods need no kube-proxy to reach it.
API_SERVER = ("10.96.0.1", 443)
_BRIDGE = "lab"
_USER, _PASSWORD = "fencer", "lab-only"


def make_network() -> None:
    if len(_ip("-oneline link show up").splitlines()) > 0:
        sys.exit("This is not the lab's own network namespace; use make lab, or make lab-test.")
    _ip("link set lo up")
    _ip(f"link add {_BRIDGE} up type bridge")
    _ip(f"address add {API_SERVER[0]}/16 dev {_BRIDGE}")


@dataclass(frozen=True)
class Machine:
    number: int
    home: Path
    """The folder with its disk, its console's log and its sockets."""

    @property
    def name(self) -> str:
        """Of its node, and of its cable."""
        return f"n{self.number}"

    @property
    def bmc(self) -> str:
        return f"10.96.2.{self.number}"

    @property
    def fence_device(self) -> dict[str, str]:
        login = {"username": _USER, "password": _PASSWORD, "lanplus": "1", "cipher": "3"}
        return {"agent": "fence_ipmilan", "ip": self.bmc} | login

    @property
    def ipmitool(self) -> list[str]:
        return f"ipmitool -I lanplus -C 3 -H {self.bmc} -U {_USER} -P {_PASSWORD}".split()

    @property
    def has_power(self) -> bool:
        return self.power("status").endswith("is on")

    def install(self, plane: ControlPlane, shared_disk: Path) -> None:
        """It boots at once. Its console goes to a log beside the control plane's."""
        address, pods = f"10.96.1.{self.number}", f"10.244.{self.number}.0/24"
        _ip(f"tuntap add {self.name} mode tap")
        _ip(f"link set {self.name} master {_BRIDGE} up")
        _ip(f"route add {pods} via {address}")
        self.connect_bmc()
        disk = self.home / f"{self.name}.qcow2"
        backing = ("-F", "raw", "-b", BOOT / "root.raw")
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", *backing, disk], check=True)
        identity = f"NODE={self.name} ADDRESS={address} PODS={pods}"
        kernel_flags = f"{_kernel_flags()} {identity} SERVER={plane.server} TOKEN={plane.token}"
        bmc = (sys.executable, "-m", "lab.bmc", self.bmc, _USER, _PASSWORD)
        qemu = self._qemu(disk, shared_disk, kernel_flags)
        plane.group.start([*bmc, *qemu], self.home / f"{self.name}.log")

    def cut(self) -> None:
        """Its pods run on, and its BMC still answers."""
        _ip(f"link set {self.name} down")

    def mend(self) -> None:
        _ip(f"link set {self.name} up")

    def power(self, command: str) -> str:
        return subprocess.check_output([*self.ipmitool, "power", command], text=True).strip()

    @property
    def boots(self) -> int:
        return (self.home / f"{self.name}.log").read_text(errors="replace").count(" has booted")

    def run(self, command: str) -> None:
        """Runs a command in a root shell on its second serial port. Raises unless it succeeds."""
        with socket.socket(socket.AF_UNIX) as port:
            port.settimeout(60)
            port.connect(str(self.home / f"{self.name}.shell"))
            port.sendall(f"{command}; echo status=$? > /dev/ttyS1\n".encode())
            # The port also echoes what is typed.
            statuses = (re.search(r"status=(\d+)", line) for line in port.makefile())
            if (status := next(filter(None, statuses))[1]) != "0":
                raise RuntimeError(f"{command} has exited with {status} on {self.name}")

    def disconnect_bmc(self) -> None:
        _ip(f"address delete {self.bmc}/32 dev {_BRIDGE}")

    def connect_bmc(self) -> None:
        _ip(f"address replace {self.bmc}/32 dev {_BRIDGE}")

    def _qemu(self, disk: Path, shared_disk: Path, kernel_flags: str) -> list[str]:
        mac = f"52:54:00:00:00:{self.number:02x}"
        options = [
            ("-machine", "q35,accel=tcg"),
            ("-cpu", "qemu64,+rdrand"),
            ("-m", "1536"),
            ("-uuid", str(uuid.uuid4())),
            ("-display", "none"),
            ("-serial", "stdio"),
            ("-serial", f"unix:{self.home / self.name}.shell,server=on,wait=off"),
            ("-kernel", str(BOOT / "vmlinuz")),
            ("-initrd", str(BOOT / "initrd")),
            ("-append", kernel_flags),
            ("-drive", f"id=root,if=none,cache=unsafe,file={disk}"),
            ("-device", "virtio-blk-pci,drive=root"),
            ("-drive", f"id=shared,if=none,format=raw,file.locking=off,file={shared_disk}"),
            ("-device", "virtio-blk-pci,drive=shared,share-rw=on"),
            ("-netdev", f"tap,id=cable,ifname={self.name},script=no,downscript=no"),
            ("-device", f"virtio-net-pci,netdev=cable,romfile=,mac={mac}"),
            ("-device", "i6300esb"),
            ("-action", "watchdog=reset"),
        ]
        return ["qemu-system-x86_64", "-nodefaults", *(word for pair in options for word in pair)]


def _kernel_flags() -> str:
    """An emulated guest that measures its own TSC on a busy host can get a clock that races."""
    megahertz = re.findall(r"cpu MHz\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())[0]
    clock = f"tsc=reliable tsc_early_khz={float(megahertz) * 1000:.0f} no_timer_check"
    # After a reset, an emulated disk has been seen not to answer. Such a boot starts again.
    retry = "sysctl.kernel.hung_task_timeout_secs=15 hung_task_panic=1 panic=1"
    return f"console=ttyS0 quiet mitigations=off cryptomgr.notests {clock} {retry}"


def _ip(command: str) -> str:
    return subprocess.check_output(["ip", *command.split()], text=True)
