"""Which replica to move, or why none."""
