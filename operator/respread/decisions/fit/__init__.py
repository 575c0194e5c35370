"""Whether kube-scheduler would let a pod onto a node."""
