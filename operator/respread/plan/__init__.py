"""Previews: the operator's own decisions, simulated on a snapshot."""
