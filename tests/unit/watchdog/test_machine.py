"""What the agent makes of its machine, up to the point at which it would open a real watchdog."""

from pathlib import Path

import pytest

from respread.agent.machine import LinuxMachine, is_virtual


def write(root, files):
    for name, text in ({"proc/sys/kernel/random/boot_id": "b\n"} | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("files", "virtual"),
    [
        ({"proc/cpuinfo": "flags\t: fpu vme hypervisor lm\n"}, True),
        ({"proc/cpuinfo": "flags\t: fpu vme lm\n", "sys/class/dmi/id/sys_vendor": "QEMU\n"}, True),
        ({"sys/class/dmi/id/product_name": "Virtual Machine\n"}, True),
        ({"sys/firmware/devicetree/base/compatible": "linux,dummy-virt\0"}, True),
        ({"proc/cpuinfo": "flags\t: vmx\n", "sys/class/dmi/id/sys_vendor": "Dell Inc.\n"}, False),
        ({"sys/firmware/devicetree/base/compatible": "raspberrypi,4-model-b\0"}, False),
    ],
)
def test_a_virtual_machine_is_told_from_metal(tmp_path, files, virtual):
    assert is_virtual(write(tmp_path, files)) == virtual


@pytest.mark.parametrize(
    ("device", "nowayout", "words"),
    [
        ("/nowhere/watchdog", "0\n", "there is no device /nowhere/watchdog"),
        ("/dev/null", "1\n", "has nowayout set"),
        ("/dev/null", None, "is not described in /sys/class/watchdog"),
        ("/dev/null", "0\n", "cannot be used: Inappropriate ioctl"),
    ],
)
def test_a_device_that_cannot_be_used_says_why(tmp_path, device, nowayout, words):
    files = {"sys/class/watchdog/null/nowayout": nowayout} if nowayout else {}
    assert words in LinuxMachine(Path(device), 30, write(tmp_path, files)).stop()
