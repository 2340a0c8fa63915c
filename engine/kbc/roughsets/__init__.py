"""Rough sets: which facts tell cases with different decisions apart."""
