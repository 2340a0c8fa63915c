"""Compiled rules on disk: `rules.json` for programs and for the next update, `rules.txt` for people."""
