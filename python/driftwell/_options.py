"""From dicts, arrays and keywords to the text and the overrides of a problem file."""

import difflib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from . import _arrays
from ._errors import InputError
from ._native import Specification

FilePath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = FilePath | Mapping[str, Any]

_SECTIONS = Specification.keys("")
_SAMPLER_KEYS = Specification.keys("sampler")


@contextmanager
def specified(
    problem: Source, options: Mapping[str, Any], keywords: Iterable[str]
) -> Iterator[Specification]:
    """The checked problem, with its arrays in temporary files. `keywords` are the caller's own options."""
    with tempfile.TemporaryDirectory(prefix="driftwell-") as name:
        folder = Path(name)
        settings = _settings(options, [*_SECTIONS, *_SAMPLER_KEYS], keywords)
        overrides = _overrides((key, _filed(key, value, folder)) for key, value in settings)
        if isinstance(problem, Mapping):
            (folder / "problem").mkdir()
            yield Specification.parse(_text(problem, folder / "problem"), overrides)
        elif _is_path(problem):
            yield Specification.load(problem, overrides)
        else:
            raise InputError(f"a problem is a path or a dict, not {type(problem).__name__}")


def sampler_overrides(options: Mapping[str, Any], keywords: Iterable[str]) -> list[str]:
    return _overrides(_settings(options, ["sampler", *_SAMPLER_KEYS], keywords))


def _text(problem: Mapping[str, Any], folder: Path) -> str:
    lines = []
    for section, content in problem.items():
        for key, value in _entries(section, content):
            if value is not None:
                lines.append(f"{'.'.join(map(_toml, key.split('.')))} = {_toml(_filed(key, value, folder))}")
    return "\n".join(lines)


def _overrides(settings: Iterable[tuple[str, Any]]) -> list[str]:
    return [f"{key}={'' if value is None else _toml(value)}" for key, value in settings]


def _settings(options: Mapping[str, Any], known: list[str], keywords: Iterable[str]) -> list[tuple[str, Any]]:
    """Each option's values by their dotted keys."""
    settings = []
    for name, value in options.items():
        head = name.partition(".")[0]
        if head not in known:
            raise InputError(f"unknown option {name!r}; {_suggestion(head, known, keywords)}")
        settings += [(f"sampler.{name}", value)] if head in _SAMPLER_KEYS else _entries(name, value)
    if {"sampler.ess", "sampler.draws"} <= {key for key, value in settings if value is not None}:
        raise InputError("`ess` and `draws` both say when to stop; keep one of them")
    return settings


def _suggestion(name: str, known: list[str], keywords: Iterable[str]) -> str:
    spellings = {
        key: f"{section}={{{key!r}: ...}}"
        for section in _SECTIONS
        if section in known and section not in ("output", "functional")
        for key in Specification.keys(section)
    }
    direct = {word: word for word in [*known, *keywords]}
    nearest = difflib.get_close_matches(name, spellings | direct, n=1)
    if nearest:
        return f"did you mean {(spellings | direct)[nearest[0]]}?"
    return f"the options are {', '.join(direct)}"


def _entries(name: str, content: Any) -> list[tuple[str, Any]]:
    """A section's values by their dotted keys. Observations that stand for `data` are its `file`."""
    if name == "data" and content is not None:
        if not isinstance(content, Mapping):
            return [("data.file", content)]
        keys = Specification.keys("data")
        columns = {key: value for key, value in content.items() if key not in keys and _is_array(value)}
        if columns and content.get("file") is not None:
            raise InputError(f"data has both a file and the columns {list(columns)}; keep one of them")
        content = {key: value for key, value in content.items() if key not in columns}
        content |= {"file": columns} if columns else {}
    if name in _SECTIONS and name != "functional" and isinstance(content, Mapping):
        return [(f"{name}.{key}", value) for key, value in content.items()]
    return [(str(name), content)]


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_array(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _filed(key: str, value: Any, folder: Path) -> Any:
    """A key's value, or if that is an array in the place of a file, the path that it was written to."""
    if value is None or _is_path(value):
        return value
    if key == "domain.mesh":
        return _arrays.write_mesh(value, folder / "mesh")
    if key == "output.probes":
        return _arrays.write_points(value, folder / "probes")
    if key == "data.mask" and _is_array(value):
        return _arrays.write_array(value, folder / "mask")
    if key == "data.file":
        if isinstance(value, list | tuple) and all(_is_whole_file(part) for part in value):
            return [_observations(part, folder / f"data-{n}") for n, part in enumerate(value, 1)]
        return _observations(value, folder / "data")
    return value


def _is_whole_file(part: Any) -> bool:
    """As against a row of a table."""
    return _is_path(part) or _arrays.is_table(part) or getattr(part, "ndim", 0) > 1


def _observations(value: Any, stem: Path) -> Any:
    if _is_path(value):
        return value
    return (_arrays.write_table if _arrays.is_table(value) else _arrays.write_array)(value, stem)


def _toml(value: Any) -> str:
    """A value on one line, as an override needs it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if _is_path(value):
        return json.dumps(os.fspath(value), ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(value).lower()
    if isinstance(value, Mapping):
        pairs = (f"{_toml(str(key))} = {_toml(item)}" for key, item in value.items() if item is not None)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    raise InputError(f"a setting is a number, a string, a list or a dict, not {value!r}")
