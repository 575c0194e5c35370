import asyncio

import pytest

from respread.kube.errors import ApiError
from respread.runtime.calls import Call, Calls


def calls_in(namespace, count):
    return [Call("deleting pod", f"{namespace}{n}", namespace, "") for n in range(count)]


def test_a_namespace_leaves_one_place_to_the_others():
    calls, many, one = Calls(None, None), calls_in("a", 40), calls_in("b", 1)
    hanging = list(calls.due(many, [], most=4))
    assert len(hanging) == 3
    assert list(calls.due(many[3:] + one, hanging, most=4)) == one


@pytest.mark.parametrize(("code", "is_failing"), [(409, False), (403, True)])
def test_one_conflict_does_not_count_as_failing(code, is_failing):
    async def refuse():
        raise ApiError("refused", code)

    calls = Calls(asyncio.run, lambda: None)
    calls.start(*calls_in("a", 1), refuse)
    assert calls.failing == is_failing
