"""Every `python` and `bash` block of the README and the docs runs, in page order.

A test cannot reinstall the package or start the test suite from inside itself. So the blocks'
pip and pytest commands are recorded instead, and each must be a line that .ci/run executes.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)(`{3,})(\w*)[^\n]*\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
RUN_LANGUAGES = {"python", "bash"}
LOOK_RUNNABLE = {"py", "python3", "sh", "shell", "zsh"}
BASH_PREAMBLE = """
set -euo pipefail
record() { printf '%q ' "$@" >>"$RECORDED"; echo >>"$RECORDED"; }
pip() { record pip "$@"; }
pytest() { record pytest "$@"; }
python() {
    case "${1-} ${2-}" in
        "-m pip" | "-m pytest" | "-m venv") record python "$@" ;;
        *) command python "$@" ;;
    esac
}
python3() { python "$@"; }
"""


def blocks(page):
    """The language, first line number and code of each fenced block."""
    text = page.read_text(encoding="utf-8")
    return [
        (match[3], text.count("\n", 0, match.start(4)) + 1, dedent(match[4]))
        for match in FENCE.finditer(text)
    ]


def run_page(page):
    """Run a page's blocks in the current folder."""
    namespace = {"__name__": "__main__"}
    for language, line, code in blocks(page):
        place = f"{page.name}, line {line}"
        assert language not in LOOK_RUNNABLE, f"{place}: call it python, bash or console"
        if language == "python":
            exec(compile("\n" * (line - 1) + code, page, "exec"), namespace)
        elif language == "bash":
            run_bash(code, place)


def run_bash(code, place):
    recorded = Path(".recorded-commands").resolve()
    recorded.write_text("")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        ["bash", "-c", BASH_PREAMBLE + code],
        env=os.environ | {"PATH": path, "RECORDED": str(recorded)},
        stdin=subprocess.DEVNULL,
    )
    assert result.returncode == 0, f"{place}: the block failed"
    ci_lines = (ROOT / ".ci" / "run").read_text(encoding="utf-8").splitlines()
    ci_commands = [shlex.split(line) for line in ci_lines if re.match(" *(pip|python) ", line)]
    for command in map(shlex.split, recorded.read_text().splitlines()):
        assert command in ci_commands, f"{place}: .ci/run does not run `{shlex.join(command)}`"


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if {block[0] for block in blocks(page)} & (RUN_LANGUAGES | LOOK_RUNNABLE)
    ],
    ids=lambda page: page.name,
)
def test_page_runs(page, tmp_path):
    for folder in ("assets", "configs"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("downloads")
        )
    # A process of its own, so that a page cannot lean on what other tests have registered.
    subprocess.run([sys.executable, __file__, page], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("markdown", "message"),
    [
        ("```python\nx = 1\n```\n```text\nx\n```\n```python\nassert x == 2, 'two'\n```", "two"),
        ("- item\n\n  ```bash\n  false | cat\n  true\n  ```", "line 4: the block failed"),
        ("```bash\npip install . && pip install other\n```", "not run `pip install other`"),
        ("```sh\ntrue\n```", "call it python, bash or console"),
    ],
)
def test_a_broken_page_fails(markdown, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text(markdown)
    with pytest.raises(AssertionError, match=message):
        run_page(page)


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
