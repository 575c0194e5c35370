"""Placement risks, each with its evidence and its fix."""
