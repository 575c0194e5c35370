"""`respread sandbox`: a throw-away cluster whose simulated nodes the user powers off, disconnects
or reboots by typing commands."""

import os
import shlex
import sys
import sysconfig
import threading

import click

from respread.messages import RespreadError
from respread.meta import ZONE
from respread.sandbox import picture, samples
from respread.sandbox.bmcs import Bmcs
from respread.sandbox.cluster import NAMESPACE, Sandbox, install_account, install_steering
from respread.sandbox.kubevirt import KubeVirt
from respread.sandbox.operator_process import OperatorProcess
from respread.sandbox.watchdogs import Watchdogs

_HELP = """\
Type here:
  off NODE, on NODE      cut or restore its power
  cut NODE, mend NODE    cut or restore its network; its pods keep running
  reboot NODE            an orderly reboot, which ends its pods
  show                   the nodes and their pods
  quit                   or Ctrl-C; nothing is kept"""


def play(cluster: Sandbox, nodes: int, *, with_operator: bool) -> None:
    plane, kubelets = cluster.plane, cluster.kubelets
    for number in range(nodes):
        kubelets.join(f"n{number + 1}", {ZONE: "abc"[number % 3]})
    kubelets.until_schedulable()
    KubeVirt(cluster).install()
    cluster.client.create(samples.virtual_machine("sample", "default"))
    install_steering(plane)
    account, bmcs = install_account(plane), Bmcs(kubelets)
    for name in kubelets.machines:
        cluster.client.create(bmcs.secret(name, NAMESPACE))
    watchdogs = Watchdogs(cluster)
    watchdogs.on_reset = lambda name: click.echo(f"{name}: reset by its watchdog")
    watchdogs.install()
    if with_operator:
        operator = OperatorProcess(plane, account).until_ready()
        click.echo(f"Respread runs. Metrics: http://{operator.address}/metrics")
        click.echo(f"Its log: {operator.log}")
    programs = os.pathsep.join((str(plane.programs), sysconfig.get_path("scripts")))
    click.echo("To reach the cluster from another terminal:")
    click.echo(f"  export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}")
    click.echo(f'  export PATH={shlex.quote(programs)}:"$PATH"\n{_HELP}')
    switches = {
        "off": kubelets.power_off,
        "on": kubelets.power_on,
        "reboot": kubelets.reboot,
        "cut": kubelets.disconnect,
        "mend": kubelets.reconnect,
    }
    for line in sys.stdin:
        try:
            match line.split():
                case ["quit"]:
                    return
                case ["show"] | []:
                    picture.show(cluster)
                case [switch, node] if switch in switches:
                    switches[switch](node)
                    click.echo(f"{node}: {switch}")
                case _:
                    click.echo(_HELP)
        except RespreadError as error:
            click.echo(error)
    if not sys.stdin.isatty():
        threading.Event().wait()  # In the background there is no input; run until a signal.
