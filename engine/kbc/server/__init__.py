"""Decisions, the configurator and the live report over HTTP."""
