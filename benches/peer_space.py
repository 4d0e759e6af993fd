"""The peer's quadratic elements: meshes, values at points, and eigenfunctions of the Laplacian."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import meshio
import numpy as np
import skfem
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree
from skfem.models.poisson import laplace, mass

Array = NDArray[np.float64]

# A point's cell is sought among this many with the nearest centres.
CANDIDATES = 32
# A product of three quadratics has this degree.
QUADRATURE_DEGREE = 6


class Space:
    """Quadratic functions on triangles or tetrahedra."""

    def __init__(self, mesh: skfem.Mesh) -> None:
        element = skfem.ElementTriP2() if mesh.dim() == 2 else skfem.ElementTetP2()
        self.basis = skfem.Basis(mesh, element, intorder=QUADRATURE_DEGREE)
        self.nodes: Array = self.basis.doflocs.T
        self.interior = np.setdiff1d(np.arange(len(self.nodes)), self.basis.get_dofs().all())
        self.stiffness = laplace.assemble(self.basis)

    @classmethod
    def on_box(cls, size: list[float], cells: list[int]) -> "Space":
        """A grid with `cells` along each side, or if there is one number along the longest."""
        counts = cells if len(cells) > 1 else [round(side / max(size) * cells[0]) for side in size]
        ticks = (np.linspace(0, side, 1 + count) for side, count in zip(size, counts, strict=True))
        return cls({2: skfem.MeshTri, 3: skfem.MeshTet}[len(size)].init_tensor(*ticks))

    @classmethod
    def from_gmsh(cls, path: Path) -> "Space":
        """The triangles of a flat mesh."""
        source = meshio.gmsh.read(path)
        mesh = skfem.MeshTri(source.points[:, :2].T.copy(), source.get_cells_type("triangle").T.copy())
        return cls(mesh.remove_unused_nodes())

    def shape_values(self, local: Array) -> Array:
        """Each shape function (rows) at points of the reference cell (columns)."""
        return np.stack([self.basis.elem.lbasis(local, node)[0] for node in range(self.basis.Nbfun)])

    def interpolation(self, points: Array) -> sparse.csr_array:
        """The matrix from nodal values to values at points. scikit-fem's own is too slow in 3D."""
        corners = self.basis.mesh.p.T[self.basis.mesh.t.T]
        to_local = np.linalg.inv(corners[:, 1:] - corners[:, :1])
        _, nearby = KDTree(corners.mean(axis=1)).query(points, min(CANDIDATES, len(corners)))
        local = np.einsum("pcx,pcxl->pcl", points[:, None] - corners[nearby, 0], to_local[nearby])
        depth = np.minimum(local.min(axis=2), 1 - local.sum(axis=2))
        deepest = np.arange(len(points)), depth.argmax(axis=1)
        weights = self.shape_values(local[deepest].T).T
        nodes = self.basis.element_dofs.T[nearby[deepest]]
        starts = np.arange(0, weights.size + 1, weights.shape[1])
        return sparse.csr_array((weights.ravel(), nodes.ravel(), starts), (len(points), len(self.nodes)))


@dataclass(frozen=True)
class Modes:
    """Dirichlet eigenpairs of −Δ. `at` gives point × mode, each mode with mean square one."""

    eigenvalues: Array
    at: Callable[[Array], Array]


def box_modes(size: list[float], count: int) -> Modes:
    """Products of sines. `count` should not split a repeated eigenvalue."""
    half_waves = 1 + np.indices([count] * len(size)).reshape(len(size), -1).T
    squares = ((np.pi * half_waves / size) ** 2).sum(axis=1)
    lowest = np.argsort(squares)[:count]
    frequencies = np.pi * half_waves[lowest] / size
    return Modes(
        squares[lowest], lambda points: (np.sqrt(2) * np.sin(points[:, None] * frequencies)).prod(axis=2)
    )


def mesh_modes(space: Space, count: int) -> Modes:
    """Eigenvectors by shift-and-invert Lanczos."""
    block = np.ix_(space.interior, space.interior)
    gram = mass.assemble(space.basis)
    eigenvalues, inside = eigsh(space.stiffness[block].tocsc(), k=count, M=gram[block].tocsc(), sigma=0)
    nodal = np.zeros((len(space.nodes), count))
    nodal[space.interior] = np.sqrt(gram.sum()) * inside
    return Modes(eigenvalues, lambda points: space.interpolation(points) @ nodal)
