"""Respread: spreads replicas again, and gets workloads off dead nodes."""
