"""A real control plane on loopback with played kubelets, for the demo, tests and benchmarks."""
