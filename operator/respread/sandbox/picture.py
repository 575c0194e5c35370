"""Prints a table of the sandbox's nodes and their pods in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from respread.sandbox.client import Object
from respread.sandbox.cluster import Sandbox
from respread.sandbox.machines import is_ready


def show(sandbox: Sandbox) -> None:
    pods = sandbox.client.all("Pod", fieldSelector="status.phase!=Succeeded")
    table = Table(box=box.ROUNDED, show_header=False, show_lines=True)
    for node in sandbox.client.all("Node"):
        name = node["metadata"]["name"]
        state = Text("Ready", "green") if is_ready(node) else Text("NotReady", "red")
        here = (_pod(pod) for pod in pods if pod["spec"].get("nodeName") == name)
        table.add_row(name, state, Text("\n").join(here) or Text("no pods", "dim"))
    if waiting := [_pod(pod) for pod in pods if not pod["spec"].get("nodeName")]:
        table.add_row("", "no node", Text("\n").join(waiting))
    Console().print(table)


def _pod(pod: Object) -> Text:
    metadata = pod["metadata"]
    troubles = {
        "not ready": not is_ready(pod),
        "terminating": "deletionTimestamp" in metadata,
        "marked stranded": "respread.io/stranded" in metadata.get("labels", {}),
    }
    if notes := [note for note, holds in troubles.items() if holds]:
        return Text(f"o {metadata['name']} ({', '.join(notes)})", "yellow")
    return Text(f"* {metadata['name']}")
