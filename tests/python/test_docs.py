"""The manual's commands run as they stand, and its links lead somewhere."""

import functools
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ["*.md", "docs/*.md", "examples/*.md", "fuzz/*.md"]
    for path in ROOT.glob(pattern)
)
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# Lines that build, install, benchmark, fuzz or take minutes. Only what they name is checked.
NOT_RUN = re.compile(r"^(cargo|pip|python benches/\S+|fuzz/run\.sh|driftwell study)( .*)?$", re.MULTILINE)
# Slow, and `cargo test` follows it already, from the file given.
RUN_BY_CARGO = {"docs/tutorial-groundwater.md": "tests/cli/darcy.rs"}
# What a command names in the repository starts with one of these.
FOLDERS = (".ci/", "benches/", "data/", "examples/", "fuzz/", "meshes/", "tests/")


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


def quoted(page):
    return re.findall(r"`([^`\n]+)`", prose(page))


def scripts(page):
    """The language and the code of each block that has something to run."""
    found = []
    for language, code in BLOCK.findall(read(page)):
        assert language in ("sh", "python", "toml", "csv", "text"), f"{page}: would `{language}` be run?"
        if language == "sh":
            code = NOT_RUN.sub("", code)
        if language in ("sh", "python") and code.strip():
            found.append((language, code))
    return found


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A working folder that stands in for the repository's root, with the binary on the path."""
    for folder in ["data", "examples", "meshes"]:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/driftwell").symlink_to(Path(os.environ["DRIFTWELL"]).resolve())
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


def shell(code):
    """Every command must succeed, so every run must be trustworthy. A job array runs two of its tasks."""
    tasks = [{"SLURM_ARRAY_TASK_ID": task, "SLURM_CPUS_PER_TASK": "1"} for task in "12"]
    for variables in tasks if "#SBATCH" in code else [{}]:
        process = subprocess.run(
            ["sh", "-ec", code],
            env=os.environ | variables,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert process.returncode == 0, code + process.stdout + process.stderr


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("page", [page for page in PAGES if page not in RUN_BY_CARGO and scripts(page)])
def test_the_blocks_run_in_order(page):
    names = {}
    for language, code in scripts(page):
        if language == "sh":
            shell(code)
        else:
            exec(compile(code, page, "exec"), names)
            assert "posterior" not in names or names["posterior"].trustworthy, code


@pytest.mark.parametrize(("page", "test"), RUN_BY_CARGO.items())
def test_cargo_runs_the_blocks_left_to_it(page, test):
    assert f'follow("{Path(page).name}"' in read(test)
    assert all(language == "sh" for language, _ in scripts(page))


@pytest.mark.usefixtures("checkout")
def test_the_commands_behind_the_examples_data_run():
    commands = [code for code in quoted("examples/README.md") if re.match("driftwell (simulate|init) ", code)]
    assert commands
    for number, code in enumerate(commands):
        shell(code.replace("DIR", f"folder-{number}"))


@functools.cache
def usage(*subcommand):
    process = subprocess.run(
        [os.environ["DRIFTWELL"], *subcommand, "--help"], capture_output=True, encoding="utf-8", timeout=60
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def assert_accepted(subcommand, *words):
    """The subcommand exists, and its help has each option, and any kind, study or shell that is named."""
    names = [word.split("=")[0] for word in words if re.match("--?[a-z]", word)]
    if subcommand in ("init", "study", "completions"):
        names += [word for word in words[:1] if word.islower()]
    known = re.findall(r"[\w-]+", usage(subcommand))
    for name in names:
        assert name in known, f"`driftwell {subcommand}` has no {name}"


@pytest.mark.parametrize("page", PAGES)
def test_what_commands_name_exists(page):
    """For the lines that are not run, and for commands in tables and sentences."""
    blocks = [code for language, code in BLOCK.findall(read(page)) if language == "sh"]
    lines = [match[0] for code in blocks for match in NOT_RUN.finditer(code)]
    program = r"(\w+=\S+ )*(driftwell|cargo|pip|python|pytest) |source <\(|\.ci/|(benches|tests)/"
    for line in lines + [code for code in quoted(page) if re.match(program, code)]:
        words = shlex.split(re.sub(r"source <\((.*)\)", r"\1", line), comments=True)
        if words[0] == "driftwell":
            assert_accepted(*words[1:])
        for before, word in zip(["", *words], words, strict=False):
            if word.startswith(FOLDERS):
                assert any(ROOT.glob(word.replace("NAME", "*"))), line
            if before == "--test":
                assert (ROOT / "tests" / word / "main.rs").exists(), line
            if before == "cli" and words[0] == "cargo":
                assert f"mod {word};" in read("tests/cli/main.rs"), line
            if before == "fuzz/run.sh":
                assert any(ROOT.glob(f"fuzz/src/bin/{word}.rs")), line
            if word.startswith("--") and words[0] == "python":
                assert f'"{word}"' in read(words[1]), line


def test_the_table_of_commands_is_the_binarys():
    table = read("docs/commands.md").split("\n\n")[1]
    rows = [re.sub(r"[][]", "", row).split() for row in re.findall(r"^\| `(.*?)`", table, re.MULTILINE)]
    listed = re.findall(r"^  ([a-z]+)  ", usage(), re.MULTILINE)
    assert {row[0] for row in rows} == set(listed) - {"help"}
    for row in rows:
        assert_accepted(*row)


def anchors(page):
    """As GitHub makes them: a repeated heading is numbered."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        anchor = stem = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        number = 0
        while anchor in found:
            number += 1
            anchor = f"{stem}-{number}"
        found.add(anchor)
    return found


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]+`", "", prose(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} <= set(links("README.md"))
