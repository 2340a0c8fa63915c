"""Sorting: every file of a folder goes through a fact source and the rules, into a pocket."""
