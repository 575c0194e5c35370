apiVersion: v2
name: respread
description: Spreads replicas and VMs again, and gets workloads off dead nodes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
