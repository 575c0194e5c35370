"""The agent's Linux host: its watchdog device, its boot ID, and whether it is a VM."""

import errno
import fcntl
import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from respread.watchdog.lease import Device

# From linux/watchdog.h.
_GET_SUPPORT, _SET_TIMEOUT, _GET_TIMEOUT = 0x80285700, 0xC0045706, 0x80045707
_MAGIC_CLOSE = 0x0100
_INFO = struct.Struct("II32s")
_INT = struct.Struct("i")

_NAMES_OF_THE_MACHINE = (
    "sys/class/dmi/id/sys_vendor",
    "sys/class/dmi/id/product_name",
    "sys/firmware/devicetree/base/compatible",
    "sys/hypervisor/type",
)
_HYPERVISORS = ("amazon ec2", "google", "kvm", "openstack", "pseries", "qemu", "virt", "vmw", "xen")


class Machine(Protocol):
    boot_id: str

    def start(self) -> Device | str:
        """Starts the watchdog. Returns its description, or a message on why it is unusable."""

    def stop(self) -> Device | str:
        """Leaves the watchdog stopped. Returns its description, or why it is unusable.

        To get that answer, it briefly starts a watchdog that was not running.
        """

    def feed(self) -> None:
        """Restarts the countdown, once. May raise OSError."""

    def reset(self) -> None:
        """Reboots the machine at once, with no shutdown. Used if the watchdog fails to reset it."""


class LinuxMachine:
    def __init__(self, device: Path, timeout: int, root: Path = Path("/")) -> None:
        self._device, self._timeout, self._root = device, timeout, root
        self._file: int | None = None
        self.boot_id = (root / "proc/sys/kernel/random/boot_id").read_text().strip()
        self._is_virtual = is_virtual(root)

    def start(self) -> Device | str:
        # Opening a watchdog starts it, so whether it can be stopped has to be known beforehand.
        name = "watchdog0" if self._device.name == "watchdog" else self._device.name
        folder = self._root / "sys/class/watchdog" / name
        if not self._device.is_char_device():
            return f"there is no device {self._device}; load its driver, and restart the agent"
        if (nowayout := _text(folder / "nowayout").strip()) != "0":
            why = "has nowayout set" if nowayout else "is not described in /sys/class/watchdog"
            return f"{self._device} {why}, so it might never be disarmed again"
        try:
            return self._start()
        except OSError as error:
            self._close()
            if error.errno == errno.EBUSY:
                return f"{self._device} is in use; check that systemd's RuntimeWatchdogSec is off"
            return f"{self._device} cannot be used: {error.strerror}"

    def stop(self) -> Device | str:
        result = self.start()
        self._close()
        return result

    def feed(self) -> None:
        if self._file is None:
            self._file = os.open(self._device, os.O_WRONLY)  # That feeds it too.
        else:
            os.write(self._file, b".")

    def reset(self) -> None:
        (self._root / "proc/sysrq-trigger").write_text("b")

    def _start(self) -> Device | str:
        self.feed()
        assert self._file is not None
        options, _, name = _INFO.unpack(fcntl.ioctl(self._file, _GET_SUPPORT, bytes(_INFO.size)))
        if not options & _MAGIC_CLOSE:
            self._close()
            return f"{self._device} has no magic close, so it would stop if the agent crashed"
        with suppress(OSError):  # Some devices have a fixed timeout.
            fcntl.ioctl(self._file, _SET_TIMEOUT, _INT.pack(self._timeout))
        (timeout,) = _INT.unpack(fcntl.ioctl(self._file, _GET_TIMEOUT, bytes(_INT.size)))
        if timeout < self._timeout / 2:
            self._close()
            return f"{self._device} keeps a timeout of {timeout} s, too short for an agent restart"
        identity = name.rstrip(b"\0").decode(errors="replace")
        return Device(identity, timeout, "software" in identity.lower(), self._is_virtual)

    def _close(self) -> None:
        if self._file is not None:
            os.write(self._file, b"V")  # The magic character: closing the file stops the device.
            os.close(self._file)
            self._file = None


def is_virtual(root: Path) -> bool:
    """Whether this machine seems to be a VM: its firmware or kernel names a hypervisor or a cloud,
    or its processor has the x86 `hypervisor` flag."""
    names = " ".join(_text(root / path) for path in _NAMES_OF_THE_MACHINE).lower()
    has_flag = "hypervisor" in _text(root / "proc/cpuinfo").split()
    return has_flag or any(word in names for word in _HYPERVISORS)


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""
