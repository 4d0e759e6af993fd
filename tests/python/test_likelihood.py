"""The fit and the log likelihood of each observation, against a spectral solver and dense algebra."""

import arviz
import numpy as np
import pytest
from numpy.polynomial import chebyshev

DEGREE = 80
SETTINGS = ["output.log_likelihood=true", "domain.cells=200", "sampler.chains=4", "sampler.draws=300"]
NOISES = {
    "unknown": [],
    "proportional": ["data.noise=0.004", "data.relative_noise=0.005"],
    "correlated": ["data.noise=0.006", "data.correlation_length=0.05", "data.correlated_share=0.3"],
}


@pytest.fixture(scope="module", params=NOISES)
def noise(request):
    return request.param


@pytest.fixture(scope="module")
def data(run, noise):
    return arviz.from_netcdf(run("interval", *SETTINGS, *NOISES[noise])[0])


def signal(theta, x):
    """Solves u″/2 = f u with u(0) = 1 and u(1) = 2 by Chebyshev collocation."""
    nodes = chebyshev.chebpts2(DEGREE + 1)
    sines = np.sqrt(2) * np.sin(np.pi * np.outer((nodes + 1) / 2, 1 + np.arange(len(theta))))
    values = chebyshev.chebvander(nodes, DEGREE)
    curvatures = chebyshev.chebval(nodes, chebyshev.chebder(np.eye(DEGREE + 1), 2, scl=2)).T
    operator, load = curvatures / 2 - 4 * np.exp(sines @ theta)[:, None] * values, np.zeros(DEGREE + 1)
    operator[[0, -1]], load[[0, -1]] = values[[0, -1]], [1, 2]
    return chebyshev.chebval(2 * x - 1, np.linalg.solve(operator, load))


def test_the_fit_is_the_signal_at_the_mode(data, noise):
    expected = signal(data.basis["map"].values, data.observed_data["x"].values)
    np.testing.assert_allclose(data.fit["value"], expected, atol=1e-6)
    if noise == "unknown":
        np.testing.assert_allclose(data.fit["sd"], data.posterior["noise"].mean().item(), rtol=0.02)
    else:
        sds = {"proportional": np.hypot(0.004, 0.005 * expected), "correlated": 0.006}
        np.testing.assert_allclose(data.fit["sd"], sds[noise], rtol=1e-5)


def test_each_term_is_the_normal_density_given_the_other_observations(data, noise):
    x, observed = data.observed_data["x"].values, data.observed_data["value"].values
    share = 0.3 * (noise == "correlated")
    inverse = np.linalg.inv(share * np.exp(-np.abs(x - x[:, None]) / 0.05) + (1 - share) * np.eye(len(x)))
    terms = data.log_likelihood["value"]
    assert terms.dims == ("chain", "draw", "observation")
    for chain, draw in [(0, 0), (0, 299), (1, 0), (2, 255), (2, 256), (3, 17), (3, 299)]:
        drawn = data.posterior.sel(chain=chain, draw=draw)
        sd = drawn["noise"].item() if noise == "unknown" else data.fit["sd"].values
        residuals = (observed - signal(drawn["theta"].values, x)) / sd
        variance = 1 / np.diag(inverse)
        expected = -(np.log(2 * np.pi * variance * sd**2) + variance * (inverse @ residuals) ** 2) / 2
        np.testing.assert_allclose(terms[chain, draw], expected, atol=1e-3)


@pytest.mark.parametrize("noise", ["unknown"], indirect=True)
def test_arviz_cross_validates(data):
    loo = arviz.loo(data, pointwise=True)
    assert loo.n_data_points == 400
    assert loo.pareto_k.max() < 0.7
    # The effective number of parameters is the trace of a projection onto at most 16 modes and the noise.
    assert 3 < loo.p_loo < 17
    # Normal errors of the true sd, 0.005, have this expected log density, with a variance of 1/2 each.
    assert abs(loo.elpd_loo + 400 * np.log(2 * np.pi * np.e * 0.005**2) / 2) < 4 * np.sqrt(400 / 2)
