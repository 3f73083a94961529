"""The code that the manual shows."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "benchmarks" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def commands(program):
    lines = (line for block in blocks("sh") for line in block.replace("\\\n", " ").splitlines())
    return list(dict.fromkeys(line.partition(" #")[0].strip() for line in lines if line.startswith(program)))
