"""The posterior file has the documented names and dimensions, whichever library opens it."""

import arviz
import h5py
import numpy as np
import pytest
import tomllib
import xarray

from conftest import CHAINS, DRAWS, EXAMPLES, VARIANTS

ENGINES = ["h5netcdf", "netcdf4"]
ARVIZ_GROUPS = {"posterior", "sample_stats", "observed_data"}
GROUPS = ARVIZ_GROUPS | {"fit", "mesh", "field", "basis", "state", "diagnostics"}
POSTERIORS = {
    "sines": {"theta", "probe"},
    "cosines": {"theta", "probe", "noise"},
    "unknowns": {"theta", "probe", "noise", "scale", "background"},
    "pieces": {"theta", "contrast", "f_tissue", "f_lesion", "f_cyst"},
    "table": {"theta", "contrast"},
}


def test_h5py_reads_the_root_attributes(outcome):
    path, status = outcome
    with h5py.File(path) as file:
        assert set(file) == GROUPS
        assert file.attrs["format_version"] == 2
        assert file.attrs["trustworthy"] == (status == 0) == file["diagnostics/passed"][:].all()
        assert file.attrs["driftwell_version"].count(".") == 2
        problem = tomllib.loads(file.attrs["problem"])
        assert file["posterior/theta"].shape[:2] == (problem["sampler"]["chains"], DRAWS)


def test_the_posterior_has_its_variables_and_dimensions(tree, variant):
    posterior = tree["posterior"]
    assert set(posterior.data_vars) == POSTERIORS[variant]
    for name, variable in posterior.data_vars.items():
        assert variable.dims == ("chain", "draw", *{"theta": ["mode"], "probe": ["point"]}.get(name, []))
        assert np.isfinite(variable).all()
    np.testing.assert_array_equal(posterior["chain"], np.arange(CHAINS))
    np.testing.assert_array_equal(posterior["draw"], np.arange(DRAWS))


def test_sample_stats_follow_arviz(tree):
    stats = tree["sample_stats"]
    kinds = {"lp": "f", "acceptance_rate": "f", "step_size": "f", "n_steps": "i", "diverging": "b"}
    for name, kind in kinds.items():
        assert (stats[name].dims, stats[name].dtype.kind) == (("chain", "draw"), kind)
    assert 0 <= stats["acceptance_rate"].min() <= stats["acceptance_rate"].max() <= 1
    assert stats["step_size"].min() > 0
    assert stats["n_steps"].min() >= 1


def test_the_observations_are_those_of_the_table(tree, variant):
    source = EXAMPLES.parent / "data" / VARIANTS[variant][0] / "observations.csv"
    table = np.genfromtxt(source, delimiter=",", names=True)
    assert set(tree["observed_data"].data_vars) == set(table.dtype.names)
    for name in table.dtype.names:
        np.testing.assert_array_equal(tree["observed_data"][name], table[name])


def test_the_cells_fill_the_domain(tree):
    points, cells = tree["mesh/points"].values, tree["mesh/cells"].values
    np.testing.assert_array_equal(np.unique(cells), np.arange(len(points)))
    dimension = points.shape[1]
    corners = points[cells[:, : dimension + 1]]
    measure = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])).sum() / dimension
    assert measure == pytest.approx(np.ptp(points, axis=0).prod())


@pytest.mark.parametrize("engine", ENGINES)
def test_xarray_reads_the_numbers_that_h5py_does(path, tree, engine):
    with xarray.open_datatree(path, engine=engine) as opened, h5py.File(path) as file:
        assert set(opened.children) == GROUPS
        assert opened.attrs["problem"] == file.attrs["problem"]
        for group in GROUPS:
            xarray.testing.assert_equal(opened[group].to_dataset(), tree[group].to_dataset())
            for name, variable in opened[group].data_vars.items():
                assert not any(dimension.startswith("phony") for dimension in variable.dims)
                np.testing.assert_array_equal(variable, file[group][name])


@pytest.mark.parametrize("engine", ENGINES)
def test_arviz_opens_and_summarises_the_file(path, tree, engine):
    data = arviz.from_netcdf(path, engine=engine)
    assert set(data.groups()) == GROUPS
    xarray.testing.assert_equal(data.posterior, tree["posterior"].to_dataset())
    assert data.sample_stats["diverging"].dtype == bool
    summary = arviz.summary(data, kind="stats", round_to="none")
    assert set(summary.index) == set(tree["diagnostics/quantity"].values)
    assert summary.loc["theta[0]", "mean"] == pytest.approx(tree["posterior/theta"].values[..., 0].mean())
