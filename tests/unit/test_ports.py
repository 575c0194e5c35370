from respread.sandbox import processes


def test_a_port_that_is_not_bound_yet_is_not_given_out_twice(monkeypatch):
    monkeypatch.setattr(processes, "_PORTS", range(14000, 14040))
    assert len({processes.free_port() for _ in range(30)}) == 30
