"""Follows a guide in docs/guides as its reader would, so that no guide can go stale."""

import re
import subprocess
from contextlib import chdir
from pathlib import Path

import yaml

GUIDES = Path(__file__).parents[2] / "docs" / "guides"


def commands_by_heading(markdown):
    """The lines of each section's `sh` blocks, and the `run` steps of its `yaml` blocks."""
    sections = {}
    heading = ""
    for title, language, code in re.findall(
        r"^#+ ([^\n]+)|^```(\w+)\n(.*?)^```", markdown, re.MULTILINE | re.DOTALL
    ):
        heading = title or heading
        if language == "yaml":
            code = "\n".join(step["run"] for step in yaml.safe_load(code))
        if language in ("sh", "yaml"):
            lines = code.replace("\\\n", "").splitlines()
            sections.setdefault(heading, []).extend(filter(str.strip, lines))
    return sections


class Reader:
    """Runs a guide's commands in `folder`. One must exit with 0, or as `# exits with N` says."""

    def __init__(self, guide, folder, command):
        self.sections = commands_by_heading((GUIDES / guide).read_text(encoding="utf-8"))
        self.folder = folder
        self.command = command

    def follow(self, swaps=None):
        """Run every command, with `swaps` made in their text, and give each section's stdout."""
        for old in swaps or {}:
            assert any(old in line for lines in self.sections.values() for line in lines), old
        return {
            heading: "".join(self.run(_swapped(line, swaps or {})) for line in lines)
            for heading, lines in self.sections.items()
        }

    def run(self, line, code=None):
        if code is None:
            stated = re.search(r"# exits with (\d)", line)
            code = int(stated[1]) if stated else 0
        # The shell reads the quotes and variables; the verb runs here, so torch is imported once.
        words = subprocess.check_output(
            ["sh", "-uc", rf"printf '%s\0' {line}"], cwd=self.folder, text=True
        )
        program, *arguments = words.split("\0")[:-1]
        assert program == "pcbbench", f"a guide should need no glue: {line}"
        with chdir(self.folder):
            return self.command(*arguments, code=code).stdout


def _swapped(line, swaps):
    for old, new in swaps.items():
        line = line.replace(old, new)
    return line
