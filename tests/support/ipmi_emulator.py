"""An IPMI BMC on loopback, for one outlet of a Switchboard. It needs a process of its own."""

import json
import sys
from contextlib import suppress
from http.client import HTTPConnection

from pyghmi.ipmi import bmc


class Bmc(bmc.Bmc):
    def __init__(self, port, board_port, plug, password):
        super().__init__({"fencer": password}, port=int(port), address="127.0.0.1")
        self._board_port, self._plug = int(board_port), plug

    def _ask(self, action):
        connection = HTTPConnection("127.0.0.1", self._board_port)
        connection.request("GET", f"/{self._plug}/{action}")
        return json.load(connection.getresponse())[0]

    def get_power_state(self):
        return "off" if self._ask("status") else "on"

    def power_off(self):
        self._ask("off")

    def power_on(self):
        self._ask("on")


if __name__ == "__main__":
    emulator = Bmc(*sys.argv[1:])
    print("listening", flush=True)
    while True:
        # pyghmi trips over a login that a client has repeated. A real BMC drops the packet.
        with suppress(AttributeError):
            emulator.listen()
