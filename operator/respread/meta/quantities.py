"""Parses and combines resource quantities exactly, and rounds them as kube-scheduler does."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache

Quantity = str | int | float
Exact = dict[str, Decimal]

# The Kubernetes client has a parser too, but importing it takes longer than auditing a small dump.
_FACTORS = {
    **{suffix: Decimal(1000) ** n for n, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{prefix}i": Decimal(1024) ** n for n, prefix in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)([a-zA-Z]{0,2})")


def parse_amounts(quantities: Mapping[str, Quantity]) -> Exact:
    return {resource: _parse(quantity) for resource, quantity in quantities.items()}


def total(parts: Iterable[Exact]) -> Exact:
    result: Exact = {}
    for part in parts:
        for resource, amount in part.items():
            result[resource] = result.get(resource, 0) + amount
    return result


def largest(parts: Iterable[Exact]) -> Exact:
    result: Exact = {}
    for part in parts:
        for resource, amount in part.items():
            result[resource] = max(result.get(resource, amount), amount)
    return result


def rounded(amounts: Exact) -> dict[str, int]:
    """Millicores for CPU and whole units for the rest, both rounded up."""
    return {name: math.ceil(n * 1000 if name == "cpu" else n) for name, n in amounts.items()}


@lru_cache(maxsize=4096)
def _parse(quantity: Quantity) -> Decimal:
    parts = _QUANTITY.fullmatch(str(quantity).strip()) if len(str(quantity)) < 100 else None
    factor = _FACTORS.get(parts[2]) if parts else None
    if not parts or not factor or (amount := Decimal(parts[1]) * factor).adjusted() > 30:
        raise ValueError(f"{quantity!r} is not a usable quantity")
    return amount
