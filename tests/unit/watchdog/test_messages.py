import pytest
from hypothesis import given
from hypothesis import strategies as st

from respread.watchdog.datagrams import Ask, signed, verified
from respread.watchdog.lease import ORDERS, REPORT, Orders, parse_lease

ASK = Ask("terms", "n2", "run", 1.0, needs_you=False)


@given(st.binary(max_size=1024) | st.just(b"[" * 1024))
def test_noise_is_no_message(noise):
    assert verified(noise, {"terms": "key"}) is None


def test_a_message_counts_only_unchanged_and_under_its_own_key():
    datagram = signed(ASK, "key")
    assert verified(datagram, {"terms": "key"}) == ASK
    assert verified(datagram, {"terms": "another", "other terms": "key"}) is None
    assert verified(datagram.replace(b"1.0", b"9.0"), {"terms": "key"}) is None


@pytest.mark.parametrize("text", ["", "{", "[]", '{"terms": 1, "armed": true}'])
def test_an_annotation_that_cannot_be_read_arms_nothing_and_proves_nothing(text):
    metadata = {"name": "n1", "uid": "u", "resourceVersion": "1"}
    lease = parse_lease({"metadata": metadata | {"annotations": {ORDERS: text, REPORT: text}}})
    assert (lease.orders, lease.report) == (Orders(), None)
