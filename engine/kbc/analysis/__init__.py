"""Reasoning about compiled rules, on boxes: findings, proofs, differences and tests."""
