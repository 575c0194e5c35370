"""Watches that feed the snapshot, and loops that carry decisions out."""
