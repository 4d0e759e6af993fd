"""The peer: an example solved with scikit-fem, CHOLMOD and nutpie's NUTS.

It saves the draws of ln f at the probes, and prints its cost as JSON. `cpu_seconds` runs from reading the
problem to the last draw, so the peer is not charged for starting Python or for imports.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc
from sksparse.cholmod import CholmodError

from peer_posterior import Posterior
from peer_space import Array

# The chain starts this many Laplace sds from the mode in each coordinate.
START_SPREAD = 0.3


def draw_thetas(posterior: Posterior, draws: int, tune: int, seed: int) -> Array:
    """One chain, run in coordinates in which the Laplace approximation is a standard normal."""
    mode, hessian = posterior.find_mode()
    whitening, size = np.linalg.inv(np.linalg.cholesky(hessian)), len(mode)

    def whitened_density(position: Array) -> tuple[float, Array]:
        try:
            density, gradient = posterior.evaluate(mode + position @ whitening)
        except CholmodError:
            return -np.inf, np.zeros(size)
        return density, whitening @ gradient

    target = from_pyfunc(
        ndim=size,
        make_logp_fn=lambda: whitened_density,
        make_expand_fn=lambda *_: lambda position: {"position": position.copy()},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(size,)],
        expanded_names=["position"],
        make_initial_point_fn=lambda key: np.random.default_rng(key).normal(0, START_SPREAD, size),
    )
    trace = nutpie.sample(target, chains=1, cores=1, tune=tune, draws=draws, seed=seed, progress_bar=False)
    thetas: Array = mode + trace.posterior["position"].to_numpy() @ whitening
    return thetas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", type=Path, help="an example's problem.toml")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .npy file: chain × draw × probe")
    parser.add_argument("--cells", type=int, nargs="+", default=[16], help="along the longest side, or each")
    parser.add_argument("--draws", type=int, default=1500)
    parser.add_argument("--tune", type=int, default=200, help="steps of adaptation")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    started = time.process_time()
    posterior = Posterior(options.problem, options.cells)
    thetas = draw_thetas(posterior, options.draws, options.tune, options.seed)
    seconds = time.process_time() - started
    np.save(options.output, posterior.log_background + thetas @ posterior.at_probes.T)
    print(json.dumps({"cpu_seconds": seconds, "gradients": posterior.evaluations}))


if __name__ == "__main__":
    main()
