"""The robot. It sees looks and pedigrees, and nothing of how a garden works."""
