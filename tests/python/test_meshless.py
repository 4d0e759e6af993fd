"""The models without a mesh, through the package and through others' readers."""

import arviz
import numpy as np
import pytest
import xarray

import driftwell


def test_a_regression_on_arrays_is_least_squares_under_its_weak_prior():
    rng = np.random.default_rng(0)
    columns = {"age": rng.normal(50, 9, 300), "dose (mg)": rng.uniform(0, 1e-3, 300)}
    design = np.column_stack([*columns.values(), np.ones(300)])
    response = design @ [0.3, 4000, -7] + rng.normal(0, 0.5, 300)
    posterior = driftwell.run(
        {"model": {"kind": "glm", "family": "gaussian"}, "data": columns | {"y": response}}
    )
    draws = posterior.draws("beta")
    errors = draws.mean(axis=(0, 1)) - np.linalg.lstsq(design, response)[0]
    np.testing.assert_array_less(np.abs(errors), 0.15 * draws.std(axis=(0, 1)))
    assert list(arviz.summary(posterior.to_arviz(), var_names=["beta"]).index)[1] == "beta[dose (mg)]"


def test_a_path_has_named_times_and_components():
    model = {
        "kind": "bridge",
        "potential": "x^2 + y^2",
        "gamma": 1,
        "start": [0, 1],
        "end": [2, 3],
        "duration": 2,
    }
    posterior = driftwell.run({"model": model}, shards=2)
    with xarray.open_datatree(posterior.path, engine="h5netcdf") as tree:
        assert (tree["posterior/path"].sel(time=2, component="y") == 3).all()
    assert posterior.field().shape == (len(posterior.points), 2)
    assert posterior.plot().png.startswith(b"\x89PNG")


@pytest.mark.parametrize("example", ["xray", "interval"])
def test_lp_is_the_density_of_the_stored_draws(example, examples):
    path, options = (
        examples / example / "problem.toml",
        {"prior": {"scale": "unknown"}, "data": {"noise": "unknown"}},
    )
    posterior, model = driftwell.run(path, **options), driftwell.Problem(path, **options)
    theta = posterior.draws()[0, :20].reshape(20, -1)
    points = np.column_stack([theta, *(np.log(posterior.draws(name)[0, :20]) for name in ("scale", "noise"))])
    gaps = model.log_density_and_gradient(points)[0] - posterior.to_arviz().sample_stats["lp"].values[0, :20]
    assert np.ptp(gaps) < 1e-3
