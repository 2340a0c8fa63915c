"""Deciding: one record, a frame or a file goes through the chain of tables."""
