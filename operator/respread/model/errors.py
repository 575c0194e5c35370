"""The one kind of error that users read."""


class RespreadError(Exception):
    """Its text names the cause in a line or two, and is shown as it is."""
