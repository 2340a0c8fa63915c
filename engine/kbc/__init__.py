"""kbc, a compiler for decision knowledge."""
