"""The `kbc` command. Each module parses arguments, calls the library and renders the result."""
