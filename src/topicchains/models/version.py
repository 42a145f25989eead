"""The version of the samplers, which fits and checkpoints store."""

# Increment this for any change that alters a draw, and regenerate the golden draws.
SAMPLER_VERSION = 1
