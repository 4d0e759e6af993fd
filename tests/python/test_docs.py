"""The Python page's code runs as it stands."""

import re


def test_the_python_page(examples, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (examples.parent / "docs/python.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    for folder in ["examples", "data"]:
        (tmp_path / folder).symlink_to(examples.parent / folder)
    names = {}
    for block in blocks:
        exec(block, names)
        assert names["posterior"].trustworthy, block
    assert names["gradients"].shape == (16, names["model"].dim)
