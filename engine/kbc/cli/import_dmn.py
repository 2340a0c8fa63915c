"""`kbc import`."""

from pathlib import Path

from kbc import atomic
from kbc.cli.options import Json
from kbc.cli.terminal import say, say_json
from kbc_grammar.diagnostics import KbcError, Span, counted


def import_dmn(file: Path, /, *, out: Path | None = None, force: bool = False, json: Json = False) -> int:
    """Turn the decision tables of a DMN model into a knowledge base.

    Parameters
    ----------
    file
        The model, in DMN 1.1 to 1.5.
    out
        The YAML file to write, or a folder for it. By default it is the model's name with .yaml.
    force
        Replace that file if it is there.
    """
    from kbc import origins
    from kbc.dmn.importing import import_model
    from kbc.language.loading import link

    origins.require_path(file)
    if file.is_dir():
        raise KbcError("this is a folder", Span(str(file)), "name one .dmn file")
    target = out or file.with_suffix(".yaml")
    if target.is_dir() or not target.suffix:
        target /= file.with_suffix(".yaml").name
    if target.suffix.lower() not in origins.YAML:
        raise KbcError(
            "a knowledge base is a .yaml file", Span(str(target)), "give --out such a name, or a folder"
        )
    if target.exists() and (not force or target.samefile(file)):
        raise KbcError(
            "this file is there already", Span(str(target)), "name another with --out, or use --force"
        )
    text = import_model(file).text
    tables = link(target.stem, [(target, text)], {}).tables
    atomic.write(target, text)
    if json:
        say_json({"file": str(target), "tables": [table.name for table in tables]})
    else:
        say(f"wrote {target}: {counted(len(tables), 'table')}")
    return 0
