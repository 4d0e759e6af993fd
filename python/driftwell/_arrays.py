"""Arrays as the files that the library reads, with every digit kept."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Reals: TypeAlias = NDArray[np.float64]

# Gmsh's number for a cell, by its dimension and its number of nodes.
_GMSH_TYPES = {
    (0, 1): 15,
    (1, 2): 1,
    (1, 3): 8,
    (2, 3): 2,
    (2, 4): 3,
    (2, 6): 9,
    (2, 8): 16,
    (2, 9): 10,
    (3, 4): 4,
    (3, 8): 5,
    (3, 10): 11,
}


def reals(values: Any, name: str) -> Reals:
    """A copy or a view in double precision, with NaN where the array is masked."""
    try:
        array = np.ma.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("it is complex")
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def is_table(values: Any) -> bool:
    """Whether it has named columns, as a dict or a data frame has."""
    return isinstance(values, Mapping) or hasattr(values, "columns")


def write_array(values: Any, stem: Path) -> Path:
    path = stem.with_suffix(".npy")
    np.save(path, reals(values, stem.name))
    return path


def write_table(table: Any, stem: Path) -> Path:
    names = list(getattr(table, "columns", table))
    columns = [np.ma.asarray(table[name]) for name in names]
    if not columns or any(column.ndim != 1 or column.shape != columns[0].shape for column in columns):
        shapes = {name: column.shape for name, column in zip(names, columns, strict=True)}
        raise InputError(f"the columns of {stem.name} must be vectors of one length, not {shapes}")
    # With an exponent, no number can be taken for one with a thousands separator.
    cells = [[f"{x:.16e}" if isinstance(x, float) else x for x in column.tolist()] for column in columns]
    path = stem.with_suffix(".csv")
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([names, *zip(*cells, strict=True)])
    return path


def _points(values: Any, name: str) -> Reals:
    points = reals(values, name)
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not 1 <= points.shape[1] <= 3 or not len(points) or not np.isfinite(points).all():
        raise InputError(f"{name} must have a row of 1 to 3 finite coordinates for each point")
    return points


def write_points(points: Any, stem: Path) -> Path:
    table = points if is_table(points) else dict(zip("xyz", _points(points, stem.name).T, strict=False))
    return write_table(table, stem)


def _indices(values: Any, count: int, name: str) -> NDArray[np.int64]:
    indices = np.asarray(values)
    if indices.dtype.kind not in "iu" or not indices.size or indices.min() < 0 or indices.max() >= count:
        raise InputError(f"{name} must hold whole numbers from 0 to {count - 1}")
    return indices.astype(np.int64)


def _elements(values: Any, dimension: int, points: int, name: str) -> list[tuple[int, str]]:
    """Each cell's type and nodes, as Gmsh has them."""
    cells = _indices(values, points, name)
    if cells.ndim != 2 or (dimension, cells.shape[1]) not in _GMSH_TYPES:
        counts = [nodes for own, nodes in _GMSH_TYPES if own == dimension]
        raise InputError(f"{name} must have rows of one of {counts} nodes, not the shape {cells.shape}")
    if cells.shape[1] == 10:
        cells = cells[:, [*range(8), 9, 8]]
    return [(_GMSH_TYPES[dimension, len(cell)], " ".join(map(str, cell))) for cell in (cells + 1).tolist()]


def write_mesh(mesh: Any, stem: Path) -> Path:
    """Gmsh's format 2.2, the simplest that has names for groups."""
    if isinstance(mesh, tuple):
        mesh = dict(zip(["points", "cells", "groups"], mesh, strict=False))
    if not isinstance(mesh, Mapping) or set(mesh) - {"groups"} != {"points", "cells"}:
        raise InputError("domain.mesh must be a path, or a dict of points, cells and optionally groups")
    points = _points(mesh["points"], "the mesh's points")
    dimension = int(np.linalg.matrix_rank(points - points[0]))
    cells = _elements(mesh["cells"], dimension, len(points), "the mesh's cells")
    names, facets = [], []
    tags: list[list[int]] = [[] for _ in cells]
    for tag, (name, members) in enumerate(mesh.get("groups", {}).items(), 1):
        members, place = np.asarray(members), f"the group {name!r}"
        if '"' in str(name) or not str(name).isprintable():
            raise InputError(f"{place} needs a name without double quotes or line breaks")
        names.append(f'{dimension - (members.ndim > 1)} {tag} "{name}"')
        if members.ndim > 1:
            facets += [(tag, *facet) for facet in _elements(members, dimension - 1, len(points), place)]
            continue
        is_mask = members.dtype == bool and members.shape == (len(cells),)
        for cell in np.unique(_indices(np.flatnonzero(members) if is_mask else members, len(cells), place)):
            tags[cell].append(tag)
    elements = facets + [(tag, *cell) for cell, own in zip(cells, tags, strict=True) for tag in own or [0]]
    padded = np.pad(points, [(0, 0), (0, 3 - points.shape[1])]).tolist()
    sections = {
        "PhysicalNames": names,
        "Nodes": [f"{n} {x!r} {y!r} {z!r}" for n, (x, y, z) in enumerate(padded, 1)],
        "Elements": [f"{n} {kind} 2 {tag} 1 {nodes}" for n, (tag, kind, nodes) in enumerate(elements, 1)],
    }
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat"]
    for section, rows in sections.items():
        lines += [f"${section}", str(len(rows)), *rows, f"$End{section}"]
    path = stem.with_suffix(".msh")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
