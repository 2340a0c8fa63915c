"""Rules and analyses as plain tables, which take on the style of the notebook around them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kbc.model.rules import RuleBase
from kbc.model.spelling import spell_conditions, spell_outcome
from kbc.workbench.pages import Templates
from kbc.workbench.weights import weigh

if TYPE_CHECKING:
    from kbc.roughsets.analysis import Analysis

ROWS = 60

_TEMPLATES = Templates()


def rules_html(base: RuleBase) -> str:
    spelling = {"conditions": spell_conditions, "outcome": spell_outcome}
    return _TEMPLATES.fragment("notebook_rules.html", "en", base=base, most=ROWS, **spelling)


def analysis_html(analysis: Analysis) -> str:
    weights = weigh(analysis.facts, analysis.core, analysis.reducts, analysis.significance)
    return _TEMPLATES.fragment("notebook_analysis.html", "en", analysis=analysis, weights=weights, most=ROWS)
