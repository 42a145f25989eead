"""Documents as arrays of word indices, and the readers and preprocessing that build them."""
