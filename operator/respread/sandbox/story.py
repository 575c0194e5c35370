"""The demo: what goes wrong without Respread, and what it does about it."""

import shlex
import subprocess
import sys
import time
from collections.abc import Sequence

import yaml
from rich.console import Console
from rich.text import Text

from respread.messages import RespreadError
from respread.sandbox import picture, samples
from respread.sandbox.client import Object
from respread.sandbox.cluster import Sandbox, install_account, install_steering
from respread.sandbox.kubevirt import KubeVirt
from respread.sandbox.operator_process import OperatorProcess
from respread.sandbox.waiting import wait_for
from respread.sandbox.watchdogs import Watchdogs

_NAMESPACE = "kubevirt"
_APPS = ("virt-api", "virt-controller")


class Story:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._client, self._kubelets = sandbox.client, sandbox.kubelets
        self._console = Console(highlight=False)

    def tell(self) -> None:
        plane = self._sandbox.plane
        install_steering(plane)
        operator = OperatorProcess(plane, install_account(plane))
        for name in ("n1", "n2"):
            self._kubelets.join(name)
        self._kubelets.until_schedulable()
        self._sandbox.add_namespace(_NAMESPACE)
        operator.until_ready()
        self._say("The control plane and the operator are real. The kubelets are simulated.")
        self._replicas_pile_up()
        self._replicas_spread_again()
        self._a_strict_budget_is_no_obstacle()
        self._workloads_get_stuck()
        self._workloads_fail_over()
        self._vms_migrate_back()
        self._nobody_is_awake()

    def _replicas_pile_up(self) -> None:
        self._step("Two Deployments prefer to keep their replicas apart, and they are spread.")
        for app in _APPS:
            affinity = samples.kept_apart(app, required=False)
            self._client.create(samples.budget(app, _NAMESPACE, app, minAvailable=1))
            deployment = samples.workload("Deployment", app, _NAMESPACE, 2, affinity=affinity)
            self._sandbox.place(deployment, [1, 1])
        picture.show(self._sandbox)

        self._step("n2 loses its network.")
        self._kubelets.disconnect("n2")
        self._show_once_placed([1, 0])

        self._step("Kubernetes replaces its pods on the only node left.")
        self._show_once_placed([2, 0])

        self._step("n2 is back, and nothing moves. Losing n1 would now take every replica.")
        self._kubelets.reconnect("n2")
        self._kubelets.until_schedulable()
        wait_for("n2's old pods to end", lambda: len(self._client.all("Pod", _NAMESPACE)) == 4)
        self._show_once_placed([2, 0])

    def _replicas_spread_again(self) -> None:
        self._step("Apply a policy. Respread waits until n2 is stable, then moves one pod of each.")
        self._apply(samples.policy("kubevirt", _NAMESPACE, spread={"stableFor": "10s"}))
        self._until("kubevirt", "Balanced")
        self._kubectl("get", "podmoves", "-n", _NAMESPACE)

        self._step("Spread again. Respread has moved one replica of each Deployment to n2.")
        self._show_once_placed([1, 1])
        self._kubectl("get", "placementpolicies")

    def _a_strict_budget_is_no_obstacle(self) -> None:
        self._step("A Deployment named webhook prefers n1, and its PDB allows no eviction at all.")
        self._client.create(samples.budget("webhook", _NAMESPACE, "webhook", minAvailable=2))
        affinity = samples.drawn_to("n1")
        webhook = samples.workload("Deployment", "webhook", _NAMESPACE, 2, affinity=affinity)
        self._sandbox.place(webhook, [2, 0])
        picture.show(self._sandbox)

        self._step("A surge starts the new pod first, with n2 nominated. No node is tainted.")
        change = '{"spec":{"spread":{"method":"Surge"}}}'
        self._kubectl("patch", "placementpolicy/kubevirt", "--type=merge", "-p", change)
        self._show_once_placed([1, 1], ["webhook"])
        self._until("kubevirt", "Balanced")
        self._kubectl("get", "podmoves", "-n", _NAMESPACE)

    def _workloads_get_stuck(self) -> None:
        self._step("Act two: four VMs, and a StatefulSet pod. KubeVirt is simulated.")
        self._client.delete("PlacementPolicy", "kubevirt")
        self._client.delete("Deployment", namespace=_NAMESPACE)
        KubeVirt(self._sandbox).install()
        large = ((_large_vm(name), [1, 0]) for name in ("vm-c", "vm-d"))
        self._sandbox.place_all([(_guest("vm-a"), [1, 0]), (_guest("vm-b"), [0, 1]), *large])
        self._sandbox.place(samples.workload("StatefulSet", "db", _NAMESPACE, 1), [0, 1])
        failover = {"workloads": ["VirtualMachine", "StatefulSet"], "after": "5s"}
        self._apply(samples.policy("failover", _NAMESPACE, failover=failover))
        wait_for("act one to clear", lambda: len(self._client.all("Pod", _NAMESPACE)) == 5)
        picture.show(self._sandbox)

        self._step("n2 loses power. Respread labels its stuck pods, and awaits proof it is off.")
        self._kubelets.power_off("n2")
        wait_for("the marks", lambda: len(self._marked()) == 2)
        picture.show(self._sandbox)
        self._show_once_in_phase("n2", "Stranded")

    def _workloads_fail_over(self) -> None:
        self._step("An administrator sees that the machine is off, and says so.")
        with self._respread("confirm-off", "n2", "--yes") as confirming:
            wait_for("proof", lambda: self._client.all("NodeFailover")[0]["spec"]["confirmedOff"])
            proven = time.monotonic()
            wait_for("the release", lambda: not self._marked())
            took = time.monotonic() - proven
            self._quote(confirming.communicate()[0])

        self._step(f"The old pods were gone {took:.2f} s after the proof. Both run again on n1.")
        self._show_once_placed([1, 0], ("vm-b", "db"))
        self._show_once_in_phase("n2", "Released")

    def _vms_migrate_back(self) -> None:
        self._step("n2 is back, and empty. vm-a and vm-b back each other up, but both are on n1.")
        self._kubelets.power_on("n2")
        self._kubelets.until_schedulable()
        picture.show(self._sandbox)

        self._step("A policy groups the two VMs by their label, and live-migrates one to n2.")
        spread = {"workloads": ["VirtualMachine"], "groupBy": ["cluster"], "stableFor": "3s"}
        self._apply(samples.policy("vms", _NAMESPACE, spread=spread))
        self._until("vms", "Balanced")
        picture.show(self._sandbox)

        self._step("All is spread, but n1 has both large VMs. A load goal refills n2.")
        change = '{"spec":{"spread":{"load":{}}}}'
        self._kubectl("patch", "placementpolicy/vms", "--type=merge", "-p", change)
        self._until("vms", "LoadBalanced")
        self._kubectl("get", "podmoves", "-n", _NAMESPACE)
        picture.show(self._sandbox)

    def _nobody_is_awake(self) -> None:
        self._step("Act three: with a third node, the machines can use their watchdogs.")
        self._client.delete("PlacementPolicy", "vms")
        self._kubelets.join("n3")
        self._kubelets.until_schedulable()
        Watchdogs(self._sandbox).install()
        change = '{"spec":{"failover":{"fencing":{"watchdog":{}}}}}'
        self._kubectl("patch", "placementpolicy/failover", "--type=merge", "-p", change)
        self._until("failover", "Fenceable")

        self._step("n1 loses power at night. It has no BMC, and nobody is awake.")
        self._kubelets.power_off("n1")
        wait_for("the marks", self._marked)
        picture.show(self._sandbox)

        self._step("If n1 is only cut off, its watchdog resets it. Respread waits out that timer.")
        wait_for("the release", lambda: not self._marked(), seconds=120)
        wait_for("db to run again", lambda: any(self._sandbox.placement(_NAMESPACE, "db")[1:]))
        picture.show(self._sandbox)
        self._show_once_in_phase("n1", "Released")

    def _until(self, policy: str, condition: str) -> None:
        wanted = f"--for=condition={condition}"
        try:
            self._kubectl("wait", f"placementpolicy/{policy}", wanted, "--timeout=2m")
        except RespreadError:  # The cluster is about to go, and with it the reason.
            with self._respread("status") as status:
                self._quote(status.communicate()[0])
            raise

    def _marked(self) -> list[Object]:
        return self._client.all("Pod", _NAMESPACE, labelSelector="respread.io/stranded")

    def _show_once_placed(self, placement: Sequence[int], apps: Sequence[str] = _APPS) -> None:
        wait_for(
            f"the replicas to lie {placement}",
            lambda: all(self._sandbox.placement(_NAMESPACE, app) == placement for app in apps),
        )
        picture.show(self._sandbox)

    def _show_once_in_phase(self, node: str, phase: str) -> None:
        def phases() -> dict[str, str]:
            records = self._client.all("NodeFailover")
            return {each["spec"]["node"]["name"]: each["status"]["phase"] for each in records}

        wait_for(f"{node} to be {phase}", lambda: phases().get(node) == phase)
        self._kubectl("get", "nodefailovers")

    def _apply(self, body: Object) -> None:
        self._quote(yaml.safe_dump(body, sort_keys=False))
        self._client.create(body)

    def _kubectl(self, *arguments: str) -> None:
        self._say(f"$ kubectl {shlex.join(arguments)}")
        self._quote(self._sandbox.plane.kubectl(*arguments))

    def _respread(self, *arguments: str) -> subprocess.Popen[str]:
        self._say(f"$ respread {shlex.join(arguments)}")
        command = [sys.executable, "-m", "respread", *arguments]
        env = self._sandbox.plane.environment()
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)

    def _step(self, text: str) -> None:
        self._console.print(Text(f"\n{text}", "bold"))

    def _say(self, text: str) -> None:
        self._console.print(Text(text))

    def _quote(self, text: str) -> None:
        indented = "".join(f"  {line}\n" for line in text.splitlines())
        self._console.print(Text(indented, "cyan"), soft_wrap=True, end="")


def _guest(name: str) -> Object:
    vm = samples.virtual_machine(name, _NAMESPACE)
    vm["spec"]["template"]["metadata"]["labels"]["cluster"] = "blue"
    return vm


def _large_vm(name: str) -> Object:
    vm = samples.virtual_machine(name, _NAMESPACE)
    vm["spec"]["template"]["spec"]["domain"]["resources"]["requests"]["memory"] = "8Gi"
    return vm
