"""follow_page.py PAGE SOURCE_DIR BUILD_DIR

Does all that a page of the manual shows, in one shell, against the server in the PG* variables.

    sh        each command must succeed, or be a report that found something
    console   each command after "$ " must print what follows it, where "..." is any lines
    diff      must apply
    cpp       is saved under the name in the comment `<!-- save as: NAME -->` before it

A comment `<!-- run: COMMAND -->` does what the reader is assumed to have done.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PARTS = re.compile(r"^<!-- (run|save as): ([^\n]*) -->$|^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
REPORTS = re.compile(r"unknot (record|analyze|check|replay|log|doctor) ")


@dataclass
class Step:
    command: str
    expected: str | None = None


def writing(name: str, text: str) -> Step:
    return Step(f"printf %s {shlex.quote(text)} >{shlex.quote(name)}")


def steps_of(page: str) -> Iterator[Step]:
    file_name = ""
    for directive, argument, language, block in PARTS.findall(page):
        if directive == "run":
            yield Step(argument)
        elif directive == "save as":
            file_name = argument
        elif language == "sh":
            yield from map(Step, block.splitlines())
        elif language == "console":
            for exchange in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, printed = exchange.partition("\n")
                yield Step(command, printed)
        elif language == "diff":
            yield Step(f"printf %s {shlex.quote(block)} | git apply -p0")
        elif language == "cpp" and file_name:
            yield writing(file_name, block)
            file_name = ""
        else:
            sys.exit(f"nothing would test this block:\n{block}")


def script_for(steps: list[Step], results: Path) -> str:
    lines = ["status=0"]
    for number, step in enumerate(steps):
        lines.append(f"(exit $status); {{ {step.command}\n}} >{results}/{number}.out 2>{results}/{number}.err")
        lines.append(f"status=$?; echo $status >{results}/{number}.status")
    return "\n".join(lines)


def prints(expected: str, printed: str) -> bool:
    pieces = re.split(r"^ *\.\.\.\n", expected, flags=re.MULTILINE)
    pattern = r"(?:.*\n)*?".join(map(re.escape, pieces))
    return re.fullmatch(pattern, printed) is not None


def fault_in(step: Step, status: int, printed: str) -> str | None:
    if status > (1 if REPORTS.search(step.command) else 0):
        return f"exited with {status}"
    if step.expected is not None and not prints(step.expected, printed):
        return "printed something else than the page shows"
    return None


def make_checkout(folder: Path, source_dir: Path, build_dir: Path) -> None:
    shutil.copytree(source_dir / "examples", folder / "examples",
                    ignore=shutil.ignore_patterns("node_modules"))
    (folder / "build").symlink_to(build_dir)
    (folder / "scripts").mkdir()
    (folder / "scripts/quickstart").write_text(f"#!/bin/sh\nexec {source_dir}/scripts/quickstart\n")
    (folder / "scripts/test").write_text("#!/bin/sh\n# It is what runs this.\n")
    for script in (folder / "scripts").iterdir():
        script.chmod(0o755)


def environment(home: str, build_dir: Path) -> dict[str, str]:
    """The page may install under ~, but npm must still find its settings and its cache."""
    npm = {"npm_config_userconfig": str(Path.home() / ".npmrc"),
           "npm_config_cache": str(Path.home() / ".npm"),
           "npm_config_audit": "false",
           "npm_config_prefer_offline": "true"}
    return npm | dict(os.environ) | {"HOME": home, "PATH": f"{build_dir}:{os.environ['PATH']}"}


def main(page: Path, source_dir: Path, build_dir: Path) -> None:
    text = page.read_text().replace("/var/log/postgresql", f"{source_dir}/tests/data/logs/pg15-debian.log")
    steps = list(steps_of(text))
    if not steps:
        sys.exit(f"{page} shows no command")
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch)
        checkout = results / "unknot"
        make_checkout(checkout, source_dir, build_dir)
        subprocess.run(["bash", "-c", script_for(steps, results)], cwd=checkout, env=environment(scratch, build_dir),
                       stdin=subprocess.DEVNULL, check=True, timeout=600)
        for number, step in enumerate(steps):
            printed = (results / f"{number}.out").read_text()
            if fault := fault_in(step, int((results / f"{number}.status").read_text()), printed):
                errors = (results / f"{number}.err").read_text()
                sys.exit(f"{page}: `{step.command}` {fault}:\n{printed}{errors}")
    print(f"{len(steps)} steps did as {page.name} says.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
