"""Parses and checks a fence Secret's `levels` key: which agents to run, with which options."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import yaml

from respread.fencing.device import FenceError

LEVELS_PREFIX = "fence-"
_LARGEST = 16 << 10
_MOST = 8
"""The most levels in a Secret, and the most devices in a level."""
_AGENT = re.compile(r"fence_[a-z0-9_]{1,40}")
_OPTION = re.compile(r"[A-Za-z][\w.-]{0,39}", re.ASCII)
_SHAPE = "levels must be a list of levels, each a list of devices: `- - {agent: ...}`"

_REFUSED = {
    "runs a program": (
        r".*_script|(?!api_).*_path|(use_)?sudo|exec|ssh_options|runon.*|openrc|kubeconfig"
    ),
    "writes a file": r"debug|(?!identity_).*file|use_cookies",
    "is Respread's to set": r"action|help|version",
    "could cut the power after the node has come back": r"delay",
    "can report off while the machine has power": r"missing_as_off|network_fencing",
    "keeps Respread from checking that no two nodes share a device": r"port_as_ip|plug_separator",
}
# Agents paste most values into the command lines of their helpers, unquoted.
_MAY_HOLD_SPACES = re.compile(r".*pass(wd|word)|community|plug|port|c(m|omman)d_prompt|managed")
_ARGUMENT_BREAKS = re.compile(r"""[ "']|^[-\\]""")


@dataclass(frozen=True)
class AgentCall:
    agent: str
    options: Mapping[str, str] = field(repr=False)
    """Option names have `_` in place of `-`; agents accept both."""


def parse_levels(encoded: str) -> list[list[AgentCall]]:
    """Parses the base64-encoded YAML under a Secret's `levels` key.

    Every value stays a string, so a plug 07 or a password 1e3 is not read as a number.
    """
    text = base64.b64decode(encoded)
    if len(text) > _LARGEST:
        raise FenceError(f"levels is larger than {_LARGEST >> 10} KiB")
    try:
        root = yaml.compose(text, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ", or not UTF-8"
        raise FenceError(f"levels is not YAML{where}") from None
    if root is None:
        raise FenceError("it has no levels")
    return [[_call(device) for device in _items(level)] for level in _items(root)]


def refusal(call: AgentCall) -> str | None:
    """Why this agent name or one of its options is not allowed, or None. The agent is not run."""
    if not _AGENT.fullmatch(call.agent):
        kind = "a path" if "/" in call.agent else "another name"
        return f"agent must be the name of an installed fence_* program, not {kind}"
    for name, value in call.options.items():
        for why, names in _REFUSED.items():
            if re.fullmatch(names, name):
                return f"the option {name} is refused, as it {why}"
        if not value.isprintable():
            return f"the value of {name} holds a line break or another control character"
        if not _MAY_HOLD_SPACES.fullmatch(name) and _ARGUMENT_BREAKS.search(value):
            return f"the value of {name} holds a space or a quote, or begins like an option"
        if name == "ssl_insecure" and value.lower() not in ("1", "true", "yes", "on"):
            return "any value of ssl_insecure turns verification off; leave it out"
    return None


def _items(node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.SequenceNode) or not node.value:
        raise _at(node, _SHAPE)
    if len(node.value) > _MOST:
        raise _at(node, f"there can be at most {_MOST} levels, of {_MOST} devices each")
    return list(node.value)


def _call(node: yaml.Node) -> AgentCall:
    if not isinstance(node, yaml.MappingNode):
        raise _at(node, _SHAPE)
    options: dict[str, str] = {}
    for key, value in node.value:
        is_text = isinstance(key, yaml.ScalarNode) and isinstance(value, yaml.ScalarNode)
        # Such a name is never shown: it is what an unquoted password leaves after a comma.
        if not is_text or not _OPTION.fullmatch(key.value) or not (value.value or value.style):
            raise _at(key, "an option is not `name: value`; quote a value with a comma or bracket")
        # A missing dash would otherwise make one device of two supplies.
        if (name := key.value.replace("-", "_")) in options:
            raise _at(key, f"{name} is given twice; begin each device with a dash")
        options[name] = value.value
    if "agent" not in options:
        raise _at(node, "a device has no agent")
    return AgentCall(options.pop("agent"), options)


def _at(node: yaml.Node, problem: str) -> FenceError:
    return FenceError(f"line {node.start_mark.line + 1}: {problem}")
