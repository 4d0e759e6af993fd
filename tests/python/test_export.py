"""What `export` writes, through other people's readers."""

import csv

import h5py
import meshio
import numpy as np
import pytest

STATISTICS = ["mean", "sd", "q05", "q50", "q95", "map"]
TRUTH = "4 + x*(1 - x)"
# The corners between which VTK puts each further node of a quadratic cell.
HEXAHEDRON_EDGES = [
    (0, 1),
    (1, 2),
    (2, 3),
    (3, 0),
    (4, 5),
    (5, 6),
    (6, 7),
    (7, 4),
    (0, 4),
    (1, 5),
    (2, 6),
    (3, 7),
]
HEXAHEDRON_FACES = [(0, 3, 7, 4), (1, 2, 6, 5), (0, 1, 5, 4), (3, 2, 6, 7), (0, 1, 2, 3), (4, 5, 6, 7)]
BETWEEN = {
    "line3": [(0, 1)],
    "triangle6": [(0, 1), (1, 2), (2, 0)],
    "quad9": [(0, 1), (1, 2), (2, 3), (3, 0), range(4)],
    "tetra10": [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)],
    "hexahedron27": [*HEXAHEDRON_EDGES, *HEXAHEDRON_FACES, range(8)],
}


def fit(command, folder, dimension, order=2, element="simplex"):
    (folder / "problem.toml").write_text(f"""
        domain.shape = "box"
        domain.size = {[1.0] * dimension}
        domain.cells = 4
        domain.order = {order}
        domain.element = "{element}"
        model = {{ kind = "schrodinger", boundary = "1" }}
        prior = {{ modes = 4, background = 4.0, scale = 0.3 }}
        data = {{ file = "observations.csv", noise = 0.05 }}
    """)
    command("simulate", "problem.toml", "--coefficient", TRUTH, "--count=60")
    command("map", "problem.toml")
    with h5py.File(folder / "posterior.h5") as file:
        return (
            file["mesh/points"][:],
            file["mesh/cells"][:],
            {name: file["field"][name][:] for name in STATISTICS},
        )


@pytest.mark.parametrize(
    ("kind", "dimension", "order", "element"),
    [
        ("line3", 1, 2, "simplex"),
        ("triangle", 2, 1, "simplex"),
        ("triangle6", 2, 2, "simplex"),
        ("quad9", 2, 2, "quadrilateral"),
        ("tetra", 3, 1, "simplex"),
        ("tetra10", 3, 2, "simplex"),
        ("hexahedron27", 3, 2, "quadrilateral"),
    ],
)
def test_meshio_reads_the_vtu(command, tmp_path, kind, dimension, order, element):
    points, cells, fields = fit(command, tmp_path, dimension, order, element)
    command("export", "posterior.h5", "-o", "fields.vtu")
    mesh = meshio.read(tmp_path / "fields.vtu")
    np.testing.assert_array_equal(mesh.points[:, :dimension], points)
    np.testing.assert_array_equal(mesh.cells_dict[kind], cells)
    for name, values in fields.items():
        np.testing.assert_array_equal(mesh.point_data[name], values)
    x, nodes = points[:, 0], mesh.points[cells]
    np.testing.assert_allclose(mesh.point_data["truth"], 4 + x * (1 - x))
    between = BETWEEN.get(kind, [])
    for node, corners in enumerate(between, cells.shape[1] - len(between)):
        np.testing.assert_allclose(nodes[:, node], nodes[:, list(corners)].mean(axis=1), atol=1e-12)
    if kind.startswith("tetra"):
        volumes = np.linalg.det(nodes[:, 1:4] - nodes[:, :1]) / 6
        assert volumes.min() > 0
        assert volumes.sum() == pytest.approx(1)


def test_csv_and_npz_keep_every_digit(command, tmp_path):
    points, cells, fields = fit(command, tmp_path, 2)
    command("export", "posterior.h5", "-o", "fields.CSV")
    command("export", "posterior.h5", "-o", "fields.npz")
    with (tmp_path / "fields.CSV").open() as file:
        rows = list(csv.DictReader(file))
    archive = np.load(tmp_path / "fields.npz")
    for name, values in fields.items():
        np.testing.assert_array_equal([float(row[name]) for row in rows], values)
        np.testing.assert_array_equal(archive[name], values)
    np.testing.assert_array_equal([[float(row[axis]) for axis in "xy"] for row in rows], points)
    np.testing.assert_array_equal(archive["points"], points)
    np.testing.assert_array_equal(archive["cells"], cells)
    assert archive["cell_kind"] == "triangle"


def test_npz_has_the_images(command, tmp_path, examples):
    command("map", examples / "vessels/problem.toml", "--set=prior.modes=20", "--set=domain.cells=12")
    command("export", "posterior.h5", "-o", "fields.npz")
    archive = np.load(tmp_path / "fields.npz")
    with h5py.File(tmp_path / "posterior.h5") as file:
        for name in [*STATISTICS, "x", "y"]:
            np.testing.assert_array_equal(archive[f"image_{name}"], file["image"][name][:])
    assert archive["image_axes"] == "yx"
