"""`kbc fmt`."""

from pathlib import Path

from kbc.cli.options import Json
from kbc.cli.terminal import say, say_json
from kbc_grammar.diagnostics import KbcError, counted

_SCHEMA = Path(__file__).parents[1] / "kbc.schema.json"


def fmt(*paths: Path, check: bool = False, schema: bool = False, json: Json = False) -> int:
    """Align the grids of a knowledge base. No meaning and no comment changes.

    Parameters
    ----------
    paths
        YAML files, or folders of them.
    check
        Write nothing, and exit with 1 if a grid is out of line.
    schema
        Print the JSON Schema of the YAML, with which an editor completes and checks keys.
    """
    if schema:
        say(_SCHEMA.read_text(encoding="utf-8").rstrip())
        return 0
    if not paths:
        raise KbcError("name the knowledge base to align", hint="`kbc fmt .` aligns the one in this folder")
    from kbc.formatting import align, rewrite

    found = {alignment.path: alignment for path in paths for alignment in (align if check else rewrite)(path)}
    for path, alignment in found.items():
        if not json:
            say(f"{path}: {counted(len(alignment.lines), 'row')} {'out of line' if check else 'aligned'}")
    if json:
        say_json({"files": [{"file": str(path), "lines": each.lines} for path, each in found.items()]})
    elif not found:
        say("every grid is aligned")
    return int(check and bool(found))
