"""Fences through ClusterLabs' fence agents: programs that take options on standard input."""

import asyncio
import os
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import NamedTuple
from xml.etree import ElementTree

from respread.failover.devices import Power
from respread.fencing.addresses import address_of, sharer
from respread.fencing.device import Device, FenceError, Target
from respread.fencing.levels import LEVELS_PREFIX, AgentCall, parse_levels, refusal
from respread.meta import Json

_CALL_SECONDS = 60
_LARGEST_OUTPUT = 1 << 20
_USUAL_PLACE = "/usr/sbin"
# Agents that cut storage or a network lack one of these. Their Off leaves the machine running.
_POWER_ACTIONS = {"on", "off", "status", "reboot"}
_NO_POWER_SWITCH = ("fence_dummy", "fence_sbd", "fence_evacuate", "fence_crosslink")
# In the source of each of these, Off comes only from the device's own word for no power. Others
# also say Off for a suspended machine, or for any state or answer that they do not know.
_SAY_OFF_ONLY_WITHOUT_POWER = frozenset(
    f"fence_{name}"
    for names in (
        "ipmilan ipmilanplus idrac imm ilo ilo2 ilo3 ilo4 ilo5 redfish drac5 rsa rsb amt_ws",
        "bladecenter hpblade hds_cb ilo_moonshot",
        "cdu eaton_snmp eaton_ssh eps epsr2 lindypdu netio raritan shelly_gen2",
    )
    for name in names.split()
)
# Given several plugs, these read and switch only the first, and so would leave a supply on.
_ONE_PLUG_ONLY = ("fence_apc_snmp", "fence_tripplite_snmp", "fence_eaton_snmp", "fence_ipdu")
_NEED_A_PLUG_ANYWAY = ("fence_powerman", "fence_vmware")
# An exit code alone will not do: 2 is also that of a usage error.
_STATUS = {(0, "ON"): False, (2, "OFF"): True}
# Their output can hold passwords, so it is matched and never quoted.
_KNOWN_FAILURES = {
    "not found or not accessible": "lacks a program that it needs",
    "You have to": "lacks an option that it needs, or has one with a wrong value",
    "Unable to connect/login": "cannot connect or log in",
    "Connection timed out": "gets no answer from its device",
    "Unable to obtain correct plug status": "gets no status; check the address, account and plug",
}


class _Answer(NamedTuple):
    code: int
    output: str


class _Manual(NamedTuple):
    """The actions and options that an agent lists in its metadata."""

    options: frozenset[str]
    actions: frozenset[str]


_manuals: dict[str, _Manual] = {}


class AgentDriver:
    field, secret_prefix, knows_refusals = "agents", LEVELS_PREFIX, False

    def levels(self, secret: Json, target: Target) -> dict[str, Sequence[Device]]:
        levels = parse_levels((secret.get("data") or {}).get("levels", ""))
        return {
            f"level {number}": [
                Agent(call, level[:place], target) for place, call in enumerate(level)
            ]
            for number, level in enumerate(levels, 1)
        }


@dataclass(frozen=True)
class Agent:
    call: AgentCall
    earlier: Sequence[AgentCall]
    """The devices listed before this one in its level, to detect a device that is listed twice."""
    target: Target

    @property
    def address(self) -> str:
        host, plugs, details = astuple(address_of(self.call))
        return repr((host, sorted(plugs), details))

    @property
    def cuts_power(self) -> bool:
        return self.call.agent in _SAY_OFF_ONLY_WITHOUT_POWER

    async def is_off(self) -> bool:
        if why := refusal(self.call) or self._objection(await self._manual()):
            raise FenceError(why)
        answer = await self._run("status", self.call.options)
        said = re.findall(r"^Status: (ON|OFF)$", answer.output, re.MULTILINE)
        if len(said) != 1 or (answer.code, said[0]) not in _STATUS:
            raise self._failure(answer)
        return _STATUS[answer.code, said[0]]

    async def switch(self, power: Power) -> None:
        answer = await self._run("on" if power is Power.ON else "off", self.call.options)
        if answer.code:
            raise self._failure(answer)

    def _objection(self, manual: _Manual) -> str | None:
        agent, address = self.call.agent, address_of(self.call)
        if agent in _NO_POWER_SWITCH or not manual.actions >= _POWER_ACTIONS:
            return f"{agent} does not switch power and report its state, so it cannot fence a node"
        if unknown := self.call.options.keys() - manual.options:
            return f"{agent} does not know the option {min(unknown)}"
        if address.plugs and "port_as_ip" in manual.options and agent not in _NEED_A_PLUG_ANYWAY:
            return f"{agent} would ignore the plug option, as its device controls only one machine"
        if len(address.plugs) > 1 and agent in _ONE_PLUG_ONLY:
            return f"{agent} would switch only the first plug; give each plug a device of its own"
        if not (address.host or address.plugs):
            return f"{agent} needs an ip or a plug"
        if any(address.may_be(address_of(each)) for each in self.earlier):
            return "the level lists it twice, so another power supply's device may be missing"
        if other := sharer(self.call, self.target):
            return f"the Secret of node {other} names the same device"
        return None

    async def _manual(self) -> _Manual:
        if (program := self._program()) not in _manuals:
            output = (await self._run("metadata", {})).output
            try:
                root = ElementTree.fromstring(output[output.index("<resource-agent") :])
            except (ValueError, ElementTree.ParseError):
                raise FenceError(f"{self.call.agent} does not describe its options") from None
            options, actions = (
                frozenset(each.get("name", "").replace("-", "_") for each in root.iter(tag))
                for tag in ("parameter", "action")
            )
            _manuals[program] = _Manual(options, actions)
        return _manuals[program]

    def _program(self) -> str:
        places = os.pathsep.join((*os.get_exec_path(), _USUAL_PLACE))
        if program := shutil.which(self.call.agent, path=places):
            return program
        raise FenceError(f"{self.call.agent} is not installed; use the image with fence agents")

    async def _run(self, action: str, options: Mapping[str, str]) -> _Answer:
        # The action comes first: an agent that reads none reboots the machine.
        lines = "".join(
            f"{name}={value}\n" for name, value in {"action": action, **options}.items()
        )
        seconds = min(_CALL_SECONDS, self.target.seconds)
        try:
            async with asyncio.timeout(seconds):
                return await _execute(self._program(), lines.encode())
        except TimeoutError:
            message = f"{self.call.agent} does not answer within {seconds:g} s"
            raise FenceError(message, retryable=True) from None
        except OSError as error:
            raise FenceError(f"{self.call.agent} cannot be run: {error.strerror}") from None

    def _failure(self, answer: _Answer) -> FenceError:
        known = (cause for words, cause in _KNOWN_FAILURES.items() if words in answer.output)
        cause = next(known, f"gives no usable answer, and exits with {answer.code}")
        return FenceError(f"{self.call.agent} {cause}", retryable=True)


async def _execute(program: str, stdin: bytes) -> _Answer:
    """Runs the agent, and always kills its process group afterwards, so that nothing is left to
    switch the power later."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        program, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT, start_new_session=True
    )
    assert process.stdin
    assert process.stdout
    try:
        with suppress(ConnectionError, RuntimeError):  # It may have ended without reading.
            process.stdin.write(stdin)
        process.stdin.close()
        output = b""
        while chunk := await process.stdout.read(_LARGEST_OUTPUT):
            output = (output + chunk)[-_LARGEST_OUTPUT:]
        return _Answer(await process.wait(), output.decode(errors="replace"))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(TimeoutError):  # A child that left the group can hold the pipe open.
            async with asyncio.timeout(1):
                await process.wait()
