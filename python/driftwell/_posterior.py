"""A posterior file, and what can be had of it."""

import base64
import html
import json
import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._arrays import Reals
from ._errors import InputError, UntrustworthyWarning, in_python_words
from ._options import FilePath

# More than this many are left to `summary()`.
_MOST_ROWS = 12


class Summary(dict[str, Any]):
    """What `driftwell summary --json` gives. It prints as `driftwell summary` does."""

    def __init__(self, as_json: str, as_text: str) -> None:
        super().__init__(json.loads(as_json))
        self._text = as_text

    def __repr__(self) -> str:
        return self._text

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self._text)


@dataclass(frozen=True)
class Picture:
    """A PNG image, which a notebook displays."""

    png: bytes = field(repr=False)

    def save(self, path: FilePath, *, force: bool = False) -> None:
        require_free(Path(path), force)
        Path(path).write_bytes(self.png)

    def _repr_png_(self) -> bytes:
        return self.png


class Posterior:
    """The result of `run`, `map`, `merge`, `sample` or `load`."""

    def __init__(self, path: Path, verdict: tuple[str, str]) -> None:
        self.path = path
        """The posterior file. One that was given no name lasts as long as this object."""
        self._verdict = verdict

    @property
    def trustworthy(self) -> bool:
        """Whether every check passed."""
        return bool(self.summary()["trustworthy"])

    def summary(self) -> Summary:
        """Estimates, diagnostics and the verdict."""
        return Summary(*self._verdict)

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Copies the posterior file."""
        if Path(path).resolve() != self.path.resolve():
            require_free(Path(path), force)
            shutil.copyfile(self.path, path)

    def to_arviz(self) -> Any:
        """The whole file in memory: an `InferenceData` for ArviZ 0.x, and a `DataTree` for 1.x."""
        try:
            import arviz
            import xarray
        except ImportError as error:
            raise ImportError(f"{error}; install it with: pip install 'driftwell[arviz]'") from error
        with xarray.open_datatree(self.path, engine="h5netcdf") as tree:
            tree.load()
        if not arviz.__version__.startswith("0."):
            return tree
        groups = {name: group.to_dataset() for name, group in tree.children.items()}
        return arviz.InferenceData(attrs=tree.attrs, **groups)

    def draws(self, name: str = "theta") -> Reals:
        """One variable, with chain and draw as its first axes."""
        advice = "give theta, probe, path, beta, or the name of a scalar or a functional, as the model has"
        return self._read("posterior", name, advice)

    @property
    def points(self) -> Reals:
        """The mesh's nodes in rows, or for a model without a mesh the points of `field`."""
        group = "mesh" if _native.read(self.path, "field", "points") is None else "field"
        return self._read(group, "points", "it has no field")

    @property
    def cells(self) -> NDArray[np.int64]:
        """The indices in `points` of each cell's nodes, in VTK's order."""
        return self._read("mesh", "cells", "it has no mesh").astype(np.int64)

    def field(self, name: str = "mean") -> Reals:
        """The coefficient's `mean`, `sd`, `q05`, `q50`, `q95` or `map` at `points`.

        With chromophores there are also names such as `mean_HbO2` and `sd_saturation`. A model without
        a mesh has no `map`, and a column for each of its quantities.
        """
        return self._read("field", name, "a posterior with a mesh has mean, sd, q05, q50, q95 and map")

    def image(self, name: str = "mean") -> Reals:
        """The same as `field` at the pixels of the observed images, with NaN where none was observed."""
        return self._read("image", name, "data that are images give mean, sd, q05, q50, q95 and map")

    def predict(self, points: Any) -> dict[str, Reals]:
        """The columns of `driftwell predict` at some points: rows of coordinates, or the path of a table."""
        with tempfile.TemporaryDirectory(prefix="driftwell-") as folder:
            if not isinstance(points, str | os.PathLike):
                points = _arrays.write_points(points, Path(folder) / "points")
            names, values = _native.predict(self.path, points)
        return dict(zip(names, np.frombuffer(values).reshape(-1, len(names)).T, strict=True))

    def plot(self) -> Picture:
        """A picture of the coefficient and its uncertainty."""
        return Picture(_native.picture(self.path))

    def report(self, path: FilePath, *, force: bool = False) -> None:
        """Writes one self-contained HTML page."""
        _native.report(self.path, path, force)

    def export(self, path: FilePath, *, force: bool = False) -> None:
        """Writes the fields as `.vtu`, `.csv`, `.npz` or `.png`."""
        _native.export(self.path, path, force)

    def _read(self, group: str, name: str, advice: str) -> Reals:
        found = _native.read(self.path, group, name)
        if found is None:
            raise InputError(f"{self.path} has no {group}/{name}; {advice}")
        return np.frombuffer(found[0]).reshape(found[1])

    def _standing(self) -> str:
        if not self.summary()["finished"]:
            return "unfinished"
        return "trustworthy" if self.trustworthy else "NOT TRUSTWORTHY"

    def _faults(self) -> list[str]:
        failed = (check for check in self.summary()["checks"] if not check["passed"])
        return [in_python_words(f"{each['name']}: {each['finding']}. {each['advice']}") for each in failed]

    def __repr__(self) -> str:
        summary = self.summary()
        size = f"{summary['chains']} chains of {summary['draws']} draws"
        return f"<Posterior of {summary['coefficient']}: {self._standing()}, {size}, in {self.path}>"

    def _repr_html_(self) -> str:
        summary, statistics = self.summary(), ["mean", "sd", "q05", "q95"]
        subject = f"{summary['coefficient']} from {summary['model']}, by {summary['method']}"
        named = [(each["name"], each) for each in summary["functionals"] + summary["scalars"]]
        named += [(f"{p.get('of', summary['coefficient'])} at {p['name']}", p) for p in summary["probes"]]
        rows = [["", *statistics]] if named else []
        for name, quantity in named[:_MOST_ROWS]:
            rows.append([name, *("-" if quantity[s] is None else f"{quantity[s]:.4g}" for s in statistics)])
        if len(named) > _MOST_ROWS:
            rows.append([f"and {len(named) - _MOST_ROWS} more"])
        table = "".join(f"<tr>{''.join(_tag('td', cell) for cell in row)}</tr>" for row in rows)
        parts = [f"<p>Posterior of {html.escape(subject)}: {_tag('b', self._standing())}</p>"]
        parts += [*(_tag("p", fault) for fault in self._faults()), f"<table>{table}</table>"]
        if summary["field"] is not None:
            source = f"data:image/png;base64,{base64.b64encode(self.plot().png).decode()}"
            parts.append(f'<img alt="The posterior field" style="max-width:100%" src="{source}">')
        return f"<div>{''.join(parts)}</div>"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"


def load(path: FilePath) -> Posterior:
    """Opens a posterior file. Of a run that is still going, only the summary can be had."""
    whole_path = Path(path).absolute()
    return Posterior(whole_path, _native.summarise(whole_path))


def require_free(path: Path, force: bool) -> None:
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"{path} must be the name of a file in a folder that exists")
    if path.exists() and not force:
        raise InputError(f"{path} already exists; replace it with force=True, or choose another name")


def written(output: FilePath | None, write: Callable[[Path], tuple[str, str]]) -> Posterior:
    """The posterior that `write` puts in `output`, or else in a temporary file. Warns if it fails a check."""
    if output is not None:
        path = Path(output).absolute()
        posterior = Posterior(path, write(path))
    else:
        path = Path(tempfile.mkdtemp(prefix="driftwell-")) / "posterior.h5"
        try:
            posterior = Posterior(path, write(path))
        except BaseException:
            shutil.rmtree(path.parent, ignore_errors=True)
            raise
        weakref.finalize(posterior, _remove, path.parent, os.getpid())
    if not posterior.trustworthy:
        message = "\n  ".join(["the posterior is not trustworthy:", *posterior._faults()])
        warnings.warn(message, UntrustworthyWarning, stacklevel=3)
    return posterior


def _remove(folder: Path, owner: int) -> None:
    # A forked child has a copy of the posterior, but does not own its file.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
