"""The manual's own commands."""

import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from builders import blocks
from conftest import ROOT


@pytest.mark.slow
def test_the_page_on_your_own_data_runs_as_it_stands(database, tmp_path, monkeypatch, capsys):
    script = f'unbubble() {{ "$PYTHON" "$PROGRAM" "$@"; }}\n{blocks("own-data.md", "sh")}'
    environment = os.environ | {"PYTHON": sys.executable, "PROGRAM": str(ROOT / "cli.py")}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    assert "1 refund = RETURNED" in done.stdout
    assert "You bought Mint tea, and both have the brand Leafwell." in done.stdout
    assert not re.search("film|watch", done.stdout + done.stderr, re.IGNORECASE)
    assert "C1" not in pd.read_csv(tmp_path / "lists.csv").query("user == 'ann'")["item"].tolist()
    monkeypatch.chdir(tmp_path)
    exec(blocks("own-data.md", "python").replace('"shop"', '"manual"'))
    assert "dee" in capsys.readouterr().out


def test_every_link_between_pages_leads_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
            text = (page.parent / (target or page.name)).read_bytes().decode(errors="replace")
            headings = [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)
            ]
            assert not anchor or anchor in headings, (page.name, target, anchor)
