"""Compact records of the Kubernetes objects that Respread watches, and the indexed snapshot."""

from respread.state.namespaces import Namespace
from respread.state.nodes import Lease, Node, Taint, places_differently
from respread.state.pods import Pod
from respread.state.snapshot import Snapshot
from respread.state.workloads import DaemonSet, Workload
