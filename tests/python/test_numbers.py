"""What the file derives from its draws, computed again with ArviZ and NumPy."""

import arviz
import numpy as np
import pytest

DIAGNOSTICS = {"rhat": "r_hat", "ess_bulk": "ess_bulk", "mcse": "mcse_mean"}
LINKS = {"exp": np.exp, "softplus": lambda latent: np.logaddexp(0, latent) / np.log(2)}


def basis_at(tree, points):
    """Point × mode. The forms `table` and `pieces` are stored at the mesh's points only."""
    basis = tree["basis"]
    form = basis.attrs["form"]
    if form == "table":
        return basis["values"].values
    if form == "pieces":
        return np.eye(tree["posterior"].sizes["mode"])[basis["piece"].values]
    half_waves = basis["half_waves"].values
    phases = np.pi * half_waves * (points / basis["size"].values)[:, None]
    waves = {"sines": np.sin, "cosines": np.cos}[form](phases)
    return (np.where(half_waves > 0, np.sqrt(2), 1) * waves).prod(axis=2)


def draws_over_background(tree, points):
    """Chain × draw × point: f over the known factor of its background."""
    posterior = tree["posterior"]
    linked = LINKS[tree["basis"].attrs["link"]](posterior["theta"].values @ basis_at(tree, points).T)
    return linked * (posterior["background"].values[..., None] if "background" in posterior else 1)


def test_diagnostics_equal_those_of_arviz(tree):
    theirs = arviz.summary(tree["posterior"].to_dataset(), kind="diagnostics", round_to="none")
    ours = tree["diagnostics"]
    for name, column in DIAGNOSTICS.items():
        expected = theirs.loc[ours["quantity"].values, column]
        np.testing.assert_allclose(ours[name], expected, rtol=1e-6, err_msg=name)


def test_tail_ess_is_arviz_ess_of_the_tail_indicators(tree):
    # ArviZ's own quantile can round to just below a draw that a rejection repeated, and so miscount it.
    posterior = tree["posterior"].to_dataset()
    tails = [posterior <= posterior.quantile(share, ["chain", "draw"]) for share in (0.05, 0.95)]
    sizes = [arviz.ess(tail.astype(float).drop_vars("quantile"), method="mean") for tail in tails]
    ours = tree["diagnostics/ess_tail"]
    for quantity, found in zip(ours["quantity"].values, ours.values, strict=True):
        name, _, index = quantity.rstrip("]").partition("[")
        expected = min(size[name].values.flat[int(index or 0)] for size in sizes)
        assert found == pytest.approx(expected, rel=1e-6), quantity


@pytest.mark.parametrize("variant", ["sines", "cosines", "unknowns"], indirect=True)
def test_theta_and_the_basis_give_the_probes(tree):
    probes, along = tree["mesh/probes"].values, tree["mesh/points"].values[:, 0]
    # Every background here is linear in x.
    order = np.argsort(along)
    background = np.interp(probes[:, 0], along[order], tree["basis/background"].values[order])
    rebuilt = background * draws_over_background(tree, probes)
    np.testing.assert_allclose(tree["posterior/probe"], rebuilt, rtol=1e-10)


def test_theta_and_the_basis_give_the_field(tree):
    draws = tree["basis/background"].values * draws_over_background(tree, tree["mesh/points"].values)
    draws = draws.reshape(-1, draws.shape[2])
    expected = {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1)}
    expected |= {f"q{percent:02}": np.percentile(draws, percent, axis=0) for percent in (5, 50, 95)}
    for name, values in expected.items():
        np.testing.assert_allclose(tree["field"][name], values, rtol=1e-9, atol=1e-11, err_msg=name)


def test_the_mode_and_the_basis_give_the_map_field(tree):
    basis = tree["basis"]
    theta, log_background = np.split(basis["map"].values, [tree["posterior"].sizes["mode"]])
    linked = LINKS[basis.attrs["link"]](basis_at(tree, tree["mesh/points"].values) @ theta)
    rebuilt = basis["background"].values * np.exp(log_background.sum()) * linked
    np.testing.assert_allclose(tree["field/map"], rebuilt, rtol=1e-10)
