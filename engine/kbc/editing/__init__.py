"""Changing a knowledge base's files: starting one, adding cases to it, and following an expert's edits."""
