"""The watchdog protocol, as pure functions of messages and monotonic time.

A machine promises to reset itself if it is cut off. The operator can then know that it is down
without reaching it. docs/explanation/watchdog.md argues why that is safe.

    lease      what an agent and the operator tell each other, through the agent's Lease
    datagrams  what agents tell each other, over UDP
    protocol   the agent's rules
    proof      the operator's rules

tests/unit/watchdog/test_model.py runs these rules on simulated machines, and removes each in turn.
"""
