"""Random rule bases, and their meaning worked out by brute force. Nothing here uses atoms or the runtime."""

from tests.oracles.bases import inputs_of, rule_bases
from tests.oracles.statuses import Ending, Expected, completions, expected, matching, points_of, run_chain

__all__ = [
    "Ending",
    "Expected",
    "completions",
    "expected",
    "inputs_of",
    "matching",
    "points_of",
    "rule_bases",
    "run_chain",
]
