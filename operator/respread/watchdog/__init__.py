"""The watchdog protocol, as pure functions of messages and monotonic time.

Each node's agent keeps feeding a watchdog device, and stops if the node is cut off or fenced. The
device then resets the machine, so the operator knows that it is down without reaching it. While the
API server is unreachable, an agent relies on its witnesses: the agents of a few other nodes.
docs/explanation/watchdog.md explains why that is safe.

    lease      what an agent and the operator tell each other, through the agent's Lease
    datagrams  what agents tell each other, over UDP
    protocol   the agent's rules
    proof      the operator's rules

tests/unit/watchdog/test_model.py runs these rules on simulated machines, and removes each in turn
to show that it is needed.
"""
