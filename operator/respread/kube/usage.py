"""Reads metrics.k8s.io."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from respread.kube.errors import ApiError
from respread.state.usage import Reading, parse_reading

if TYPE_CHECKING:
    from respread.kube.api import Api

METRICS_GROUP = "metrics.k8s.io"
_AT_A_STRETCH = 200


async def read_usage(api: "Api", plural: str) -> dict[str, Reading]:
    """Reads the usage of `nodes` by name, or of `pods` by namespace/name. An entry that cannot be
    parsed is left out."""
    readings: dict[str, Reading] = {}
    try:
        async for body in api.list(f"/apis/{METRICS_GROUP}/v1beta1/{plural}", {}):
            with suppress(ValueError, ArithmeticError):
                readings.update([parse_reading(body)])
            if len(readings) % _AT_A_STRETCH == 0:
                await asyncio.sleep(0)
    except ApiError as error:
        raise ApiError(f"the metrics API cannot be read: {error}") from error
    return readings
