"""Commands, and how their results are shown."""
