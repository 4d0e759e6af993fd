"""The peer's log posterior of θ, from an example's problem file.

It covers what the benchmark needs: a box or a triangle mesh, the Dirichlet basis, the link exp, and a
known background, scale and noise.
"""

from pathlib import Path

import numpy as np
import tomllib

from peer_equation import Equation
from peer_space import Array, Space, box_modes, mesh_modes

MOST_NEWTON_STEPS = 200
# The mode is found once a step promises to gain less log density than this.
SETTLED_GAIN = 1e-8


def read_columns(path: Path) -> Array:
    """The numbers of a CSV file with a header."""
    return np.loadtxt(path, skiprows=1, delimiter=",", ndmin=2)


def polynomial_at(formula: str, points: Array) -> Array:
    """Arithmetic in x, y and z. It is run as Python, so the problem file must be trusted."""
    names = dict(zip("xyz", points.T, strict=False))
    return np.full(len(points), eval(formula.replace("^", "**"), {"__builtins__": {}}, names), dtype=float)


class Posterior:
    """−|y − B u(f)|²/2σ² − Σ θₖ²/2sₖ², with f = background · exp(Σ θₖ eₖ)."""

    def __init__(self, path: Path, cells: list[int]) -> None:
        problem = tomllib.loads(path.read_text(encoding="utf-8"))
        domain, prior, data = (problem[section] for section in ("domain", "prior", "data"))
        if (prior.get("link", "exp"), prior.get("basis", "dirichlet")) != ("exp", "dirichlet"):
            raise SystemExit(f"{path}: the peer needs the link exp and the basis dirichlet")
        if "mesh" in domain:
            space = Space.from_gmsh(path.parent / domain["mesh"])
            modes = mesh_modes(space, prior["modes"])
        else:
            space, modes = Space.on_box(domain["size"], cells), box_modes(domain["size"], prior["modes"])
        self.equation = Equation(space, polynomial_at(str(problem["model"]["boundary"]), space.nodes))
        self.at_nodes = modes.at(space.nodes)
        self.at_probes = modes.at(read_columns(path.parent / problem["output"]["probes"]))
        self.log_background: float = np.log(prior["background"])
        ratios = modes.eigenvalues / modes.eigenvalues.min()
        self.prior_precision: Array = ratios ** prior["smoothness"] / prior["scale"] ** 2

        # Both in units of the noise.
        table = read_columns(path.parent / data["file"])
        self.observed = table[:, -1] / data["noise"]
        self.sensors = space.interpolation(table[:, :-1]) / data["noise"]
        self.sensors_transposed = self.sensors.T.tocsr()
        self.evaluations = 0

    def coefficient(self, theta: Array) -> Array:
        """f at the nodes."""
        return np.exp(self.at_nodes @ theta + self.log_background)

    def evaluate(self, theta: Array) -> tuple[float, Array]:
        """The log density and its gradient."""
        self.evaluations += 1
        coefficient, pull = self.coefficient(theta), self.prior_precision * theta
        residuals = self.observed - self.sensors @ self.equation.solve(coefficient)
        of_coefficient = self.equation.adjoint(self.sensors_transposed @ residuals)
        density = -(residuals @ residuals + pull @ theta) / 2
        return density, (coefficient * of_coefficient) @ self.at_nodes - pull

    def find_mode(self) -> tuple[Array, Array]:
        """The mode and the Gauss–Newton Hessian there, by Newton steps that are halved until they gain."""
        gram, theta = self.sensors_transposed @ self.sensors, np.zeros_like(self.prior_precision)
        density, gradient = self.evaluate(theta)
        for _ in range(MOST_NEWTON_STEPS):
            tangents = self.equation.tangents(self.coefficient(theta)[:, None] * self.at_nodes)
            hessian = np.diag(self.prior_precision) + tangents.T @ (gram @ tangents)
            step = np.linalg.solve(hessian, gradient).astype(np.float64)
            while gradient @ step > SETTLED_GAIN and (trial := self.evaluate(theta + step))[0] < density:
                step /= 2
            if gradient @ step <= SETTLED_GAIN:
                break
            theta, (density, gradient) = theta + step, trial
        return theta, hessian
