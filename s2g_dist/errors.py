"""The failures that s2g explains without a stack trace."""

import importlib.util


class InputError(ValueError):
    """Bad input or settings. A retry will not help. Exit status 2."""


class RunError(RuntimeError):
    """The run could not go on. A retry resumes it. Exit status 1."""


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Name the extra to install when an optional package is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the package {module}, which is not installed.\n"
            f"Install s2g with its '{extra}' extra: in a checkout, pip install '.[{extra}]'."
        )
