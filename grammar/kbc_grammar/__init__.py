"""The text of a knowledge base as syntax trees with positions, and the diagnostics that point into it."""
