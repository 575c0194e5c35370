"""Undoes what tools do to an object when they rewrite a dump.

Rancher's collector, which Harvester and Longhorn use, writes null and empty text as "null", and a
large whole number as 2e+09. Other tools leave null fields, and 2.0 for 2.
"""

import re
from typing import Any

_NULL = "null"
_EXPONENT = re.compile(r"[1-9](\.[0-9]{1,18})?e\+[01][0-9]")
_RANCHERS_NULL = re.compile(r"""(Timestamp|Time|continue)"?: ["']null["']""")
_TEXT_MAPS = ("labels", "annotations", "matchLabels", "nodeSelector", "nodeSelectors", "selector")
_NAMES = ("name", "namespace", "key", "nodeName", "claimName")


def has_ranchers_nulls(text: str) -> bool:
    """Whether a field that never holds text, such as a time, is "null"."""
    return ('"null"' in text or "'null'" in text) and _RANCHERS_NULL.search(text) is not None


def tidied(value: Any, field: str = "") -> Any:
    if isinstance(value, dict):
        if field in _TEXT_MAPS and all(isinstance(each, str) for each in value.values()):
            return {key: "" if each == _NULL else each for key, each in value.items()}
        kept = (
            (key, each)
            for key, each in value.items()
            if each is not None and (each != _NULL or key in _NAMES)
        )
        return {key: tidied(each, key) for key, each in kept}
    if isinstance(value, list):
        return ["" if each == _NULL else tidied(each, field) for each in value]
    if isinstance(value, str) and field not in (*_NAMES, "value", "values"):
        value = float(value) if _EXPONENT.fullmatch(value) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value
