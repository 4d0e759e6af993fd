"""Reports in a real browser, and pictures against the numbers that they show."""

import shutil

import h5py
import numpy as np
import pytest
from matplotlib import colormaps, image
from playwright.sync_api import sync_playwright

HOSTILE = "<img src=x onerror=alert(1)>&amp;"
CASES = {
    "interval": [],
    "inclusion": [],
    "cube": ["--set=prior.modes=10", "--set=domain.cells=5"],
    "vessels": ["--set=prior.modes=30", "--set=domain.cells=12"],
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.mark.parametrize("name", CASES)
def test_the_page_opens_with_no_error_and_no_request(browser, command, examples, tmp_path, name):
    file = f"{HOSTILE}.h5"
    settings = ["--set=sampler.draws=100", f'--set=units.value="{HOSTILE}"', *CASES[name]]
    printed = command("run", examples / name / "problem.toml", "-o", file, *settings)
    command("report", file, "-o", "report.html")
    page, events = browser.new_page(), []
    for event in ["console", "pageerror", "dialog"]:
        page.on(event, lambda found: events.append(found))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))
    page.goto((tmp_path / "report.html").as_uri())
    assert events == []
    assert (tmp_path / "report.html").stat().st_size < 5e6
    assert file in page.inner_text("h1")
    assert HOSTILE in page.inner_text("pre")
    assert page.inner_text("header strong").startswith("Not") == ("NOT TRUSTWORTHY" in printed)
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 5
    assert min(widths) > 1000


def test_a_map_has_its_values_in_their_places(command, tmp_path):
    """Four blocks, whose colours are read back off the picture."""
    (tmp_path / "problem.toml").write_text("""
        domain = { shape = "box", size = [2.0, 1.0] }
        model = { kind = "schrodinger", boundary = "1" }
        prior = { basis = "blocks", blocks = [2, 2], background = 3.0, scale = 1.0 }
        data = { file = "observations.csv", noise = 0.002 }
    """)
    command("simulate", "problem.toml", "--coefficient", "2 + (x > 1) + 2*(y > 0.5)", "--count=500")
    (tmp_path / "observations.truth.json").unlink()
    command("map", "problem.toml")
    command("export", "posterior.h5", "-o", "picture.png")
    with h5py.File(tmp_path / "posterior.h5") as file:
        means = 3 * np.exp(file["posterior/theta"][:]).mean(axis=(0, 1))
    pixels = image.imread(tmp_path / "picture.png")[..., :3]
    pixels = pixels[:, : pixels.shape[1] // 2]
    coloured = np.ptp(pixels, axis=2) > 0.1
    rows, columns = np.flatnonzero(coloured.any(axis=1)), np.flatnonzero(coloured.any(axis=0))
    # The colour bar comes after a gap.
    columns = columns[: np.argmax(np.diff(columns) > 1) + 1]
    assert len(columns) / len(rows) == pytest.approx(2, rel=0.02)
    viridis = colormaps["viridis"](np.linspace(0, 1, 256))[:, :3]
    for block, mean in enumerate(means):
        row, column = (
            rows[len(rows) * (3 - 2 * (block // 2)) // 4],
            columns[len(columns) * (1 + 2 * (block % 2)) // 4],
        )
        share = np.linalg.norm(viridis - pixels[row, column], axis=1).argmin() / 255
        assert share == pytest.approx((mean - means.min()) / np.ptp(means), abs=0.02)
