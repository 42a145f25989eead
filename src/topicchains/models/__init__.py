"""Each model's parameters, start state and sweep."""
