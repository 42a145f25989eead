"""`Fit` and the public functions that create, open and use one."""
