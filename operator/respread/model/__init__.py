"""Schemas, compact records of API objects, and the indexed snapshot. No I/O."""
