"""`driftwell serve`, through the UM-Bridge client, against a spectral solution of the same equation."""

import os
import socket
import subprocess
from urllib.parse import urlparse

import numpy as np
import pytest
import requests
import umbridge

MODES, NOISE, SCALE = 4, 0.01, 0.5
POINTS = np.linspace(0.05, 0.95, 19)
THETA = np.array([0.4, -0.2, 0.1, 0.05])
PROBLEM = f"""
domain = {{ shape = "box", size = [1.0], cells = 400 }}
model = {{ kind = "schrodinger", boundary = "1 + x" }}
prior = {{ modes = {MODES}, background = 4.0, scale = {SCALE} }}
data = {{ file = "observations.csv", noise = {NOISE} }}
"""


def forward(theta):
    """u''/2 = f u by Chebyshev collocation."""
    degree = 40
    nodes = np.cos(np.pi * np.arange(degree + 1) / degree)
    f = 4 * np.exp(np.sqrt(2) * np.sin(np.pi * np.outer((nodes + 1) / 2, np.arange(1, MODES + 1))) @ theta)
    values = np.polynomial.chebyshev.chebvander(nodes, degree)
    second = values[:, :-2] @ np.polynomial.chebyshev.chebder(np.eye(degree + 1), 2)
    operator, load = 2 * second - f[:, None] * values, np.zeros(degree + 1)
    operator[[0, -1]], load[[0, -1]] = values[[0, -1]], [2, 1]
    return np.polynomial.chebyshev.chebval(2 * POINTS - 1, np.linalg.solve(operator, load))


OBSERVED = forward(THETA / 2) + NOISE * np.random.default_rng(0).standard_normal(len(POINTS))


def log_posterior(theta):
    standard = theta * np.arange(1, MODES + 1) ** 2 / SCALE
    return -(np.sum((OBSERVED - forward(theta)) ** 2) / NOISE**2 + standard @ standard) / 2


def jacobian(function):
    steps = 1e-5 * np.eye(MODES)
    return np.column_stack([(function(THETA + step) - function(THETA - step)) / 2e-5 for step in steps])


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    (folder / "problem.toml").write_text(PROBLEM)
    np.savetxt(
        folder / "observations.csv", np.c_[POINTS, OBSERVED], delimiter=",", header="x,value", comments=""
    )
    command = [
        os.environ["DRIFTWELL"],
        "serve",
        folder / "problem.toml",
        "--port=0",
        "--threads=1",
        "--quiet",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def test_it_speaks_version_one_on_loopback(url):
    assert urlparse(url).hostname == "127.0.0.1"
    assert requests.get(f"{url}/Info").text == '{"models":["forward","posterior"],"protocolVersion":1.0}'


@pytest.mark.parametrize(("name", "function"), [("forward", forward), ("posterior", log_posterior)])
def test_values_and_derivatives(url, name, function):
    model, expected, slopes = (
        umbridge.HTTPModel(url, name),
        np.atleast_1d(function(THETA)),
        jacobian(function),
    )
    assert (model.get_input_sizes(), model.get_output_sizes()) == ([MODES], [len(expected)])
    point, weights, direction = (
        [THETA.tolist()],
        np.cos(np.arange(len(expected)) + 1),
        np.array([1, -2, 0.5, 3]),
    )
    np.testing.assert_allclose(model(point), [expected], rtol=1e-6)
    np.testing.assert_allclose(model.gradient(0, 0, point, weights.tolist()), weights @ slopes, rtol=1e-5)
    np.testing.assert_allclose(
        model.apply_jacobian(0, 0, point, direction.tolist()), slopes @ direction, rtol=1e-5
    )


@pytest.mark.parametrize("name", ["forward", "posterior"])
def test_the_client_raises_the_protocols_errors(url, name):
    model, point = umbridge.HTTPModel(url, name), [THETA.tolist()]
    for call, error in [
        (lambda: model([[1.0]]), "InvalidInput.*must have 4"),
        (lambda: model(point * 2), "InvalidInput.*2 vectors"),
        (lambda: model.gradient(1, 0, point, [1.0]), "InvalidInput.*outWrt"),
        (lambda: model.gradient(0, 0, point, [1.0, 2.0]), "InvalidInput.*sens"),
        (lambda: model([[1e6] * MODES]), "InvalidOutput"),
    ]:
        with pytest.raises(Exception, match=error):
            call()


@pytest.mark.parametrize(
    ("path", "body", "status", "kind"),
    [
        ("Evaluate", '{"name": "other"}', 400, "ModelNotFound"),
        ("Evaluate", '{"name": "forward", "input": [[NaN, 0, 0, 0]]}', 400, "InvalidInput"),
        ("ApplyHessian", '{"name": "forward"}', 400, "UnsupportedFeature"),
        ("Nothing", "{}", 404, "UnsupportedFeature"),
        pytest.param("Evaluate", " " * 2_000_000, 413, "InvalidInput", id="too long"),
    ],
)
def test_bad_requests(url, path, body, status, kind):
    response = requests.post(f"{url}/{path}", data=body)
    assert (response.status_code, response.json()["error"]["type"]) == (status, kind)
    assert list(response.json()) == ["error"]


def test_a_stalled_client_holds_up_no_other(url):
    with socket.create_connection((urlparse(url).hostname, urlparse(url).port)) as stalled:
        stalled.sendall(b"POST /Evaluate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000\r\n\r\n{")
        assert requests.get(f"{url}/Info", timeout=30).ok
