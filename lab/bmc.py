"""An IPMI BMC whose machine is a process: to cut the power is to kill it."""

import subprocess
import sys
from contextlib import suppress

from pyghmi.ipmi import bmc


class Bmc(bmc.Bmc):  # type: ignore[misc]
    def __init__(self, address: str, username: str, password: str, *machine: str) -> None:
        super().__init__({username: password}, address=address)
        self._command = machine
        self._machine = subprocess.Popen(machine)

    def get_power_state(self) -> str:
        return "on" if self._machine.poll() is None else "off"

    def power_off(self) -> None:
        self._machine.kill()
        self._machine.wait()

    def power_on(self) -> None:
        if self._machine.poll() is not None:
            self._machine = subprocess.Popen(self._command)


if __name__ == "__main__":
    controller = Bmc(*sys.argv[1:])
    while True:
        # pyghmi trips over a login that a client has repeated. A real BMC drops the packet.
        with suppress(AttributeError):
            controller.listen()
