import re
import shutil
from pathlib import Path

import pytest

from codeloop_jupyter import analysis

SAMPLE = Path(__file__).parents[2] / "notebooks" / "rentals"


@pytest.fixture
def make(root):
    def make(files):
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return make


@pytest.fixture
def marked(make):
    """Asserts that a rule finds the lines that end in `!!` (in a comment), and no others. Gives the findings."""

    def marked(rule, files):
        make(files)
        expected = [
            (name, number)
            for name, text in files.items()
            for number, line in enumerate(text.split("\n"), 1)
            if re.search(r"!!( -->)?$", line)
        ]
        findings = analysis.review(".", rules=[rule]).findings
        assert sorted((finding.path, finding.line) for finding in findings) == sorted(expected)
        assert {finding.rule for finding in findings} <= {rule}
        return sorted(findings, key=lambda finding: (finding.path, finding.line))

    return marked


@pytest.fixture
def sample(root):
    shutil.copytree(SAMPLE, root, dirs_exist_ok=True)
    return root
