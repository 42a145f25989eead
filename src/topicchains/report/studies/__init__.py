"""A module a kind of result. Each has `write(groups, out)`, which returns its files, page first."""
