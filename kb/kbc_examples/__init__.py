"""Knowledge bases to copy and edit, one to a folder. `kbc init` copies them."""
