"""Pure functions of the snapshot and the time, which return actions and reasons."""
