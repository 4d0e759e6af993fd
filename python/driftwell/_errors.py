"""What the package raises, and warns of."""

import numbers
import re


class Error(Exception):
    """The work failed. The message says what to change."""


class InputError(Error, ValueError):
    """The problem, an option or a file is at fault."""


class UntrustworthyWarning(UserWarning):
    """A result was written, but a check on it failed."""


# The library's messages name the command's flags, and files and lines that the caller never saw.
_PYTHON_WORDS = {
    r"^(--set |the problem, line \d+: )": "",
    r"`run --resume`|--resume\b": "resume=True",
    r"--force\b": "force=True",
    r"--shard\b": "`shard`",
    r" with -o\b": "",
    r"\S*driftwell-\w+[/\\](?:problem[/\\])?(data(?:-\d+)?|probes|mask|mesh)\.\w+": r"`\1`",
}


def in_python_words(message: str) -> str:
    for pattern, words in _PYTHON_WORDS.items():
        message = re.sub(pattern, words, message)
    return message


def exception(message: str, is_bad_input: bool) -> Error:
    """The exception for one of the library's errors."""
    return (InputError if is_bad_input else Error)(in_python_words(message))


def require_count(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
