"""`respread watchdog`, the node agent. It does the I/O for `respread.watchdog.protocol`.

It runs on every node, so it imports none of the operator, and little but the standard library.
"""
