"""What a Secret may ask of an agent, and what an agent's answer proves."""

import asyncio
import base64
import os
from pathlib import Path

import pytest
import yaml

from respread.failover.devices import Power
from respread.fencing import levels_of
from respread.fencing.device import Target
from respread.fencing.levels import parse_levels
from respread.sandbox.waiting import wait_for
from tests.support.snapshot_builder import World

PASSWORD = "hush-7f3a"
MANUAL = "".join(
    [f'<parameter name="{name}"/>' for name in ("ip", "ipport", "plug", "password", "systems-uri")]
    + [f'<action name="{name}"/>' for name in ("on", "off", "status", "reboot")]
)
DEVICE = {"agent": "fence_sh", "ip": "pdu", "password": PASSWORD}


def encoded(text):
    return base64.b64encode(text if isinstance(text, bytes) else text.encode()).decode()


def secret(**keys):
    return {"metadata": {"resourceVersion": "1"}, "data": {k: encoded(v) for k, v in keys.items()}}


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """Installs `fence_sh`, which keeps its input and then runs the given shell code."""

    def install(code="echo Status: ON", manual=MANUAL):
        program = tmp_path / "fence_sh"
        program.write_text(
            f"#!/bin/sh\ncd {tmp_path}; tee input.$$ > input; echo $# > arguments\n"
            "grep -q =metadata input.$$ && "  # The devices of a level run side by side.
            f"echo '<resource-agent>{manual}</resource-agent>' && exit\n"
            f"touch ran; {code}\n"
        )
        program.chmod(0o755)
        return tmp_path

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return install


def read(levels, others=None, seconds=30):
    text = levels if isinstance(levels, str) else yaml.safe_dump([[levels]])
    snapshot = World(nodes=2).snapshot
    secrets = {"fence-n1": secret(levels=text)} | (others or {})
    target = Target(snapshot.nodes.named("n1"), snapshot, secrets, seconds)
    report = asyncio.run(levels_of(target, ["agents"])[0].read())
    assert PASSWORD not in str(report)
    return report if isinstance(report, Power) else report.cause


def test_options_go_on_standard_input_as_typed(agent):
    home = agent()
    text = "- - {agent: fence_sh, ip: pdu, plug: 07, password: '$(id) `id` #ü'}"
    assert read(text) == Power.ON
    assert (
        home / "input"
    ).read_text() == "action=status\nip=pdu\nplug=07\npassword=$(id) `id` #ü\n"
    assert (home / "arguments").read_text() == "0\n"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"agent": "/usr/sbin/fence_sh"}, "not a path"),
        ({"agent": "fence_../sh"}, "not a path"),
        ({"agent": "sh"}, "installed fence_* program"),
        ({"agent": "fence_absent"}, "fence_absent is not installed"),
        ({"password": f"{PASSWORD}\naction=off"}, "password holds a line break"),
        ({"password": f"{PASSWORD}\raction=off"}, "password holds a line break"),
        ({"ip": "pdu chassis power off"}, "ip holds a space"),
        ({"ip": '"-oFoo"'}, "ip holds a space or a quote"),
        ({"ip": "\\-oFoo"}, "begins like an option"),
        ({"ssl_insecure": "false"}, "turns verification off"),
        ({"action": "off"}, "action is refused"),
        ({"colour": "red"}, "does not know the option colour"),
        ({"ip": ""}, "needs an ip or a plug"),
        ({"missing_as_off": "1"}, "can report off while the machine has power"),
        ({"delay": "30"}, "delay is refused"),
        *(
            ({name: "x"}, f"{name.replace('-', '_')} is refused, as it runs a program")
            for name in (
                *("password_script", "passwd-script", "ipmitool_path", "use_sudo", "sudo"),
                *("ssh_options", "exec", "runonfail", "openrc", "kubeconfig"),
            )
        ),
        *(
            ({name: "x"}, f"{name} is refused, as it writes a file")
            for name in ("debug", "debug_file", "logfile", "cookie_file", "token_file")
        ),
    ],
)
def test_what_is_refused_by_name(agent, change, words):
    home = agent()
    assert words in read(DEVICE | change)
    assert not (home / "ran").exists()


@pytest.mark.parametrize(
    ("manual", "words"),
    [
        (MANUAL.replace("reboot", "list"), "does not switch power"),
        (MANUAL + '<parameter name="port_as_ip"/>', "would ignore the plug"),
        ("<", "does not describe its options"),
    ],
)
def test_an_agent_that_could_give_false_proof_is_refused(agent, manual, words):
    agent(manual=manual)
    assert words in read(DEVICE | {"plug": "1"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "it has no levels"),
        ("- {agent: fence_sh, ip: a}", "line 1: levels must be a list of levels"),
        ("- []", "levels must be a list of levels"),
        ("- - agent: fence_sh\n    ip: a\n    agent: fence_sh", "line 3: agent is given twice"),
        (f"- - {{agent: fence_sh, password: x,{PASSWORD}}}", "quote a value with a comma"),
        (f"- - {{agent: fence_sh, password:{PASSWORD}}}", "is not `name: value`"),
        (f"- - {{agent: fence_sh, password: '{PASSWORD}}}", "not YAML at line"),
        ("- - {ip: a}", "a device has no agent"),
        ("- - {agent: fence_sh, ip: a}\n" * 9, "at most 8 levels"),
        ("- - &pdu {agent: fence_sh, ip: a}\n  - *pdu", "device 2: the level lists it twice"),
        ("#" * 20_000, "larger than 16 KiB"),
        ("- " * 8000 + "a", "line 1"),
    ],
    ids=lambda each: each[:30],
)
def test_levels_that_cannot_be_read(agent, text, words):
    agent()
    assert words in read(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_levels_as_windows_saves_them(encoding):
    text = "- - agent: fence_sh\n    password: ü\n"
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert parse_levels(encoded(saved)) == parse_levels(encoded(text))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("echo a warning >&2; echo Status: OFF; exit 2", Power.OFF),
        ("cat input; exit 2", "fence_sh gives no usable answer, and exits with 2"),
        ("echo Status: OFF", "fence_sh gives no usable answer, and exits with 0"),
        ("echo Unable to connect/login >&2; exit 1", "fence_sh cannot connect or log in"),
    ],
)
def test_off_takes_both_the_word_and_the_exit_code(agent, code, expected):
    agent(code)
    assert read(DEVICE) == expected


def test_a_timeout_ends_all_that_the_agent_started(agent):
    home = agent("sleep 600 & echo $! > child; wait")
    assert read(DEVICE, seconds=2) == "fence_sh does not answer within 2 s"
    status = Path(f"/proc/{(home / 'child').read_text().strip()}/cmdline")
    wait_for("its child to end", lambda: not status.exists() or not status.read_text())


@pytest.mark.parametrize(
    ("own", "theirs", "is_shared"),
    [
        ({}, {"agent": "fence_other", "ip": "PDU."}, True),
        ({"plug": "7"}, {"port": "6,07"}, True),
        ({"plug": "7"}, {}, True),
        ({"ipport": "623"}, {}, True),
        ({"plug": "7"}, {"plug": "8"}, False),
        ({"ipport": "623"}, {"ipport": "624"}, False),
        ({"systems-uri": "/1"}, {"systems_uri": "/2"}, False),
        ({}, {"ip": "other"}, False),
    ],
)
def test_a_device_that_another_node_names(agent, own, theirs, is_shared):
    agent()
    others = {"fence-n2": secret(levels=yaml.safe_dump([[DEVICE | theirs]]))}
    expected = "the Secret of node n2 names the same device" if is_shared else Power.ON
    assert read(DEVICE | own, others) == expected


def test_another_nodes_bmc_counts_but_neither_a_broken_secret_nor_that_of_no_node(agent):
    agent()
    assert "node n2" in read(DEVICE, {"bmc-n2": secret(address="https://pdu/redfish/v1")})
    others = {"fence-n2": secret(levels="["), "fence-gone": secret(levels=yaml.dump([[DEVICE]]))}
    assert read(DEVICE, others) == Power.ON


def test_a_level_is_known_by_its_devices():
    def levels(*devices):
        snapshot = World(nodes=1).snapshot
        secrets = {"fence-n1": secret(levels=yaml.safe_dump([[each] for each in devices]))}
        return levels_of(Target(snapshot.nodes.named("n1"), snapshot, secrets, 1), ["agents"])

    (before,) = levels(DEVICE)
    new, moved = levels({"agent": "fence_vmware_rest", "plug": "n1"}, DEVICE | {"password": "new"})
    assert new.digest != before.digest == moved.digest


@pytest.mark.parametrize(
    ("agent", "cuts_power"),
    [
        ("fence_ipmilan", True),
        ("fence_vmware_rest", False),
        ("fence_ovm", False),
        ("fence_nutanix_ahv", False),
        ("fence_apc_snmp", False),
        ("fence_of_next_year", False),
    ],
)
def test_whose_off_means_no_power(agent, cuts_power):
    snapshot = World(nodes=1).snapshot
    secrets = {"fence-n1": secret(levels=yaml.safe_dump([[DEVICE | {"agent": agent}]]))}
    (level,) = levels_of(Target(snapshot.nodes.named("n1"), snapshot, secrets, 1), ["agents"])
    assert [device.cuts_power for device in level.devices] == [cuts_power]
