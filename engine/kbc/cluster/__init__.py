"""Partitions of a table, worked on by a Dask cluster."""
