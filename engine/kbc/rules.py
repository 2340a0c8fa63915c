"""Compiled rules, as a program holds them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kbc.model.rules import RuleBase
from kbc.model.spelling import Language
from kbc.store.compiled import Compiled
from kbc.store.summary import rules_text, table_summary
from kbc_grammar.diagnostics import counted

if TYPE_CHECKING:
    import pyarrow as pa

    from kbc.analysis.diff import Difference
    from kbc.analysis.examples import ExampleReport
    from kbc.analysis.findings import Report
    from kbc.analysis.why_not import Detour
    from kbc.runtime.answers import Answer
    from kbc.runtime.decider import Decider
    from kbc.workbench.dialogue import Interviewer, Step


class Rules:
    """A rule base that decides, explains and checks. It never changes, and threads may share it."""

    def __init__(self, rules: Compiled | RuleBase, file: Path | None = None) -> None:
        self._compiled = rules if isinstance(rules, Compiled) else Compiled(rules)
        self._file = file
        self.base = self._compiled.base

    def __reduce__(self) -> tuple[type[Rules], tuple[Compiled, Path | None]]:
        return Rules, (self._compiled, self._file)

    @cached_property
    def decider(self) -> Decider:
        from kbc.runtime.decider import Decider

        return Decider(self.base)

    @property
    def digest(self) -> str:
        """Names this version of the rules."""
        return self._compiled.digest

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that the rules were read from."""
        origin = self._compiled.origin
        return (*(origin.files if origin else ()), *([self._file] if self._file else ()))

    def decide(self, given: Mapping[str, object], *, assume: bool = False) -> Answer:
        """Decide one input. A fact that is left out is not known, and is never guessed."""
        decide = vars(self)["decide"] = self.decider.decide_local  # Later calls skip this wrapper.
        return decide(given, assume=assume)

    def decide_many(self, frame: object) -> pa.Table:
        """Decide each row of a pandas, Polars, Arrow or NumPy table. It gives outputs and `status`."""
        from kbc.runtime.batch import decide_many

        return decide_many(self.decider, frame)

    def why_not(self, given: Mapping[str, object], output: str, value: object) -> Detour | None:
        """The smallest change of `given` that would decide `output` as `value`; None if no input does."""
        from kbc.analysis.why_not import why_not

        return why_not(self.decider, given, output, value, open_paths=True)

    def ask(self, given: Mapping[str, object] | None = None, unknown: Iterable[str] = ()) -> Step:
        """Start a dialogue that asks only what matters: see its `.question`, and `.reply(value)`."""
        return self._interviewer.start(given, unknown)

    @cached_property
    def _interviewer(self) -> Interviewer:
        from kbc.workbench.dialogue import Interviewer

        return Interviewer(self.decider, open_paths=True)

    def check(self) -> Report:
        """Gaps, conflicts and needless rows, and a proof or a counterexample for each assertion."""
        from kbc.analysis.check import check

        return check(self.decider)

    def test(self) -> ExampleReport:
        """Run the knowledge base's `tests:`."""
        from kbc.analysis.examples import run_examples

        return run_examples(self.decider)

    def diff(self, new: Rules) -> Difference:
        """The boxes of input that `new` decides differently."""
        from kbc.analysis.diff import diff

        return diff(self.base, new.base)

    def text(self, lang: Language = "en") -> str:
        """The rules as If-Then text."""
        return rules_text(self.base, lang)

    def to_json(self, lang: Language = "en") -> dict[str, Any]:
        """Each table's core, reducts and rules, as `kbc compile --json` prints them."""
        return {
            "tables": {table.name: table_summary(self.base.facts, table, lang) for table in self.base.tables}
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `rules.json` and `rules.txt` into `folder`."""
        self._compiled.write(Path(folder))

    def export(
        self, to: str, out: str | os.PathLike[str] | None = None, **options: Any
    ) -> dict[str, str | bytes]:
        """The rules as dmn, sql, c, python, markdown or xlsx: each file by its suffix, also written if `out`.

        The options are those of `kbc.exports.formats.Options`, such as `dialect="duckdb"`.
        """
        from kbc.exports import formats

        stem: dict[str, Any] = {"stem": Path(out).stem} if out else {}
        files = formats.export(self.base, to, formats.Options(**(stem | options)))
        if out:
            formats.write(files, Path(out), self.files)
        return files

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        rules = counted(sum(len(table.rules) for table in self.base.tables), "rule")
        return f"<Rules {self.base.name!r}: {rules} in {counted(len(self.base.tables), 'table')}>"

    def _repr_html_(self) -> str:
        from kbc.workbench.notebook import rules_html

        return rules_html(self.base)
