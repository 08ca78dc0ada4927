"""Results as blocks of plain text, and those blocks for a terminal, a page or a program."""
