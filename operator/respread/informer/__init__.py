"""Keeps the snapshot in step with the cluster, and knows whether it is current."""
