"""Short ordered rule lists for noisy cases, and supervised levels."""
