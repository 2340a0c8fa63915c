"""Run the benchmarks, each in a process of its own: `python benchmarks/run.py [NAME...]`."""

import argparse
import ast
import subprocess
import sys
import time
from pathlib import Path


def benchmarks() -> dict[str, tuple[Path, str]]:
    """For each script of this folder that has a `main`, its path and the first line of its docstring."""
    found = {}
    for path in sorted(set(Path(__file__).parent.glob("*.py")) - {Path(__file__)}):
        module = ast.parse(path.read_text(encoding="utf-8"))
        if any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in module.body):
            found[path.stem] = path, (ast.get_docstring(module) or "").partition("\n")[0]
    return found


def main() -> None:
    known = benchmarks()
    listing = "\n".join(f"  {name:12}{summary}" for name, (_, summary) in known.items())
    parser = argparse.ArgumentParser(epilog=listing, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the benchmarks to run; all by default")
    names, failed = parser.parse_args().names or list(known), []
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no benchmark {', '.join(unknown)}; choose from:\n{listing}")
    for name in names:
        path, summary = known[name]
        print(f"## {name}\n\n{summary}\n", flush=True)
        start = time.perf_counter()
        if subprocess.run([sys.executable, path], check=False).returncode:
            failed.append(name)
        print(f"{name} took {time.perf_counter() - start:.0f} s\n", file=sys.stderr)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
