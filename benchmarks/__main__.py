"""``./run bench [NAME...] [OPTION...]``: runs the named benchmarks, or all of them.

Options such as --quick go to each benchmark's ``main(argv)``.
"""

import itertools
import os
import platform
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent

# Each gets a process of its own, so that one's threads and memory cannot slow the next.
LAUNCHER = "import sys; from benchmarks.{} import main; sys.exit(main(sys.argv[1:]))"


def available() -> list[str]:
    files = sorted(FOLDER.glob("[a-z]*.py"))
    return [file.stem for file in files if "\ndef main(" in file.read_text()]


def main(argv: list[str]) -> int:
    names = list(itertools.takewhile(lambda word: not word.startswith("-"), argv))
    options = argv[len(names) :]
    unknown = [name for name in names if name not in available()]
    if unknown or (not names and {"-h", "--help"} & set(options)):
        if unknown:
            print(f"no benchmark '{unknown[0]}'", file=sys.stderr)
        print(f"usage: ./run bench [NAME...] [--quick]\nnames: {', '.join(available())}")
        return 2 if unknown else 0
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    # Benchmarks share the tests' robots and plants.
    paths = [str(FOLDER.parent), str(FOLDER.parent / "test"), os.environ.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    failed = []
    for name in names or available():
        print(f"\n== {name}", flush=True)
        if subprocess.call([sys.executable, "-c", LAUNCHER.format(name), *options]):
            failed.append(name)
    if failed:
        print(f"\nfailed or short of a target: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
