"""Gardens with hidden genomes. The robot may not import this package."""
