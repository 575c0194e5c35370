import io
import sys

import pytest

from respread.cli.terminal import Terminal, progress

HEADERS = "POD", "FROM", "TO", "WHY"
PROSE = "a replacement fits on no better node, as there is not enough of anything on any of them"


@pytest.mark.parametrize("columns", [60, 80, 100])
@pytest.mark.parametrize("node", ["n1", "ip-10-0-131-207.eu-central-1.compute.internal"])
def test_a_table_fits_and_breaks_no_name(capsys, monkeypatch, columns, node):
    monkeypatch.setenv("COLUMNS", str(columns))
    row = "shop/checkout-5d8f7c9b6d-x2x4q", node, node, PROSE
    Terminal().table(HEADERS, [row, row])
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= columns
    assert all(text.split().count(word) >= 2 for cell in row for word in cell.split())


def test_progress_shows_only_on_a_terminal(monkeypatch):
    with progress() as tell:
        assert tell is None
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    screen.isatty = lambda: True
    with progress() as tell:
        for _ in range(1001):
            tell("pods")
    assert "Reading pods; 1,001 objects so far" in screen.getvalue()
