"""Failures that a user can act on. Commands print them as one line, without a traceback."""


class DepthgateError(Exception):
    """Bad input or a broken set-up. The message names the cause; the exit status is 2."""


class Refusal(DepthgateError):
    """A well-formed request that is turned down; the exit status is 1."""
