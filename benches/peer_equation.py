"""The peer's solver for Δu/2 − f u = 0, with its derivatives in the nodal values of f."""

import numpy as np
from scipy import sparse
from sksparse import cholmod

from peer_space import Array, Space


def mass_entries(space: Space) -> tuple[sparse.coo_array, sparse.csr_array]:
    """The pattern of the mass matrix by columns, and the map from f to its entries ∫ f φᵢ φⱼ."""
    basis, size = space.basis, len(space.nodes)
    shapes, cells = space.shape_values(basis.X), basis.element_dofs.T.astype(np.int64)
    moments = np.einsum("q,aq,bq,cq->abc", basis.W / basis.W.sum(), shapes, shapes, shapes)
    values = np.multiply.outer(basis.dx.sum(axis=1), moments)
    pairs = size * cells[:, None, :] + cells[:, :, None]
    distinct = np.unique(pairs)
    entries, nodes = np.broadcast_arrays(np.searchsorted(distinct, pairs)[..., None], cells[:, None, None])
    indices = entries.ravel().astype(np.int32), nodes.ravel().astype(np.int32)
    pattern = sparse.coo_array((np.ones(len(distinct)), (distinct % size, distinct // size)))
    return pattern, sparse.csr_array((values.ravel(), indices), (len(distinct), size))


class Equation:
    """(K/2 + M(f)) u = 0 in the interior rows. The derivatives refer to the latest `solve`."""

    def __init__(self, space: Space, boundary_values: Array) -> None:
        pattern, to_entries = mass_entries(space)
        count, self.interior = len(space.interior), space.interior
        unknown = np.full(len(space.nodes), -1)
        unknown[self.interior] = np.arange(count)
        kept = unknown[pattern.row] >= 0
        self.rows, self.columns = unknown[pattern.row[kept]], pattern.col[kept]
        self.to_entries = to_entries[kept]
        self.from_entries = self.to_entries.T.tocsr()
        self.diffusion = sparse.csr_array(space.stiffness)[pattern.row[kept], self.columns] / 2

        # Entries in the columns of unknowns make the matrix, and the others the right-hand side.
        columns = unknown[self.columns]
        self.in_matrix, known = np.flatnonzero(columns >= 0), np.flatnonzero(columns < 0)
        starts = np.searchsorted(columns[self.in_matrix], np.arange(count + 1))
        self.matrix = sparse.csc_matrix((self.diffusion[self.in_matrix], self.rows[self.in_matrix], starts))
        self.to_load = sparse.csr_array(
            (-boundary_values[self.columns[known]], (self.rows[known], known)), (count, len(self.rows))
        )
        self.factor = cholmod.analyze(self.matrix)
        self.state = boundary_values.copy()

    def solve(self, coefficient: Array) -> Array:
        """u at the nodes. The next call overwrites it."""
        entries = self.to_entries @ coefficient + self.diffusion
        self.matrix.data = entries[self.in_matrix]
        self.factor.cholesky_inplace(self.matrix)
        self.state[self.interior] = self.factor(self.to_load @ entries)
        return self.state

    def adjoint(self, of_state: Array) -> Array:
        """A gradient in u as a gradient in f: −∫ φₖ p u, where (K/2 + M(f)) p is the former."""
        multiplier = self.factor(-of_state[self.interior])
        gradient: Array = self.from_entries @ (multiplier[self.rows] * self.state[self.columns])
        return gradient

    def tangents(self, changes: Array) -> Array:
        """The change of u for each column of changes of f: (K/2 + M(f)) δu = −M(δf) u."""
        against_state = sparse.csr_array((-self.state[self.columns], (self.rows, np.arange(len(self.rows)))))
        tangents = np.zeros_like(changes)
        tangents[self.interior] = self.factor((against_state @ self.to_entries) @ changes)
        return tangents
