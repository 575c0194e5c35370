"""What would happen: the operator's own decisions, played out on a snapshot."""
