"""`respread watchdog` runs the watchdog agent of one node.

After SIGTERM or SIGINT, it exits only once it has disarmed and no armed agent needs it as a
witness.
"""

import logging
import signal
from pathlib import Path

from respread.agent.api import OwnLease
from respread.agent.machine import LinuxMachine
from respread.agent.process import Agent, listen
from respread.messages import RespreadError

Address = tuple[str, int]


def run_agent(
    node: str,
    address: Address,
    server: Address,
    account: Path,
    state: Path,
    device: Path,
    timeout: int,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    if address[0] in ("", "0.0.0.0", "::"):
        raise RespreadError("--listen needs the address at which other nodes reach this one")
    try:
        api = OwnLease(node, server, account)
    except OSError as error:
        raise RespreadError(f"cannot use {account / 'ca.crt'}: {error.strerror}") from error
    with listen(*address) as udp:
        agent = Agent(LinuxMachine(device, timeout), api, udp, state)

        def stop(*_: object) -> None:
            agent.is_told_to_stop = True

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        agent.run()
