"""Parses and combines resource quantities exactly, and rounds them as kube-scheduler does."""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache

from kubernetes.utils.quantity import parse_quantity

Quantity = str | int | float
Exact = dict[str, Decimal]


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
    amount: Decimal = parse_quantity(str(quantity))
    if not amount.is_finite() or amount.adjusted() > 30:
        raise ValueError(f"{quantity!r} is not a usable quantity")
    return amount
