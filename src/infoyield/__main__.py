"""`python -m infoyield` is the same as `infoyield`."""

from infoyield.cli import main

main()
