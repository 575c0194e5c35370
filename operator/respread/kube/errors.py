"""Decodes the API server's responses, defines its errors, and computes retry delays."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import msgspec

from respread.messages import RespreadError
from respread.meta import Wire

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 15.0


class ApiError(RespreadError):
    """A request to the API server failed.

    `status` is the HTTP status, or 0 if there is none. With 0, a write may still have taken effect.
    """

    def __init__(
        self, message: str, status: int = 0, retry_after: float = 0, causes: tuple[str, ...] = ()
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.causes = causes

    @property
    def is_conflict(self) -> bool:
        """Whether the error means that our view may be stale, so the decision should be made again.

        The object was changed, is gone or already exists, or the operator held the write back.
        """
        # A JSON patch whose path has gone fails before its preconditions are looked at.
        is_stale_path = self.status == HTTPStatus.UNPROCESSABLE_ENTITY and not self.causes
        return self.status in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT) or is_stale_path


class HeldBackError(ApiError):
    """The operator itself stopped a write, so it was never sent.

    For example, this replica is not the leader, a watch is down, or a fresh read shows that the
    write is no longer right. It counts as a conflict.
    """

    def __init__(self, cause: str) -> None:
        super().__init__(f"held back, because {cause}", HTTPStatus.CONFLICT)


@contextmanager
def ignoring_conflicts() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if not error.is_conflict:
            raise


def retry_after(headers: Mapping[str, str]) -> float:
    seconds = headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0


class _Cause(Wire, frozen=True):
    reason: str = ""
    message: str = ""


class _Details(Wire, frozen=True):
    causes: tuple[_Cause, ...] = ()


class _Failure(Wire, frozen=True):
    message: str
    details: _Details = _Details()


def decode(status: int, headers: Mapping[str, str], content: bytes, into: Any) -> Any:
    try:
        if status < HTTPStatus.MULTIPLE_CHOICES:
            return msgspec.json.decode(content, type=into)
        failure = msgspec.json.decode(content, type=_Failure)
    except msgspec.MsgspecError:
        text = " ".join(content[:200].decode(errors="replace").split())
        failure = _Failure(f"unexpected answer from the API server (HTTP {status}): {text}")
    if status == HTTPStatus.UNAUTHORIZED:
        failure = _Failure("the cluster does not accept these credentials")
    causes = tuple(cause.reason for cause in failure.details.causes)
    raise ApiError(failure.message, status, retry_after(headers), causes)


def backoff(failures: int, retry_after: float = 0) -> float:
    """How many seconds to wait: the server's Retry-After, plus a delay with jitter that doubles
    with each failure, up to 15 s."""
    ceiling: float = min(_FIRST_BACKOFF * 2 ** min(failures, 10), _LONGEST_BACKOFF)
    return retry_after + random.uniform(ceiling / 2, ceiling)
