"""Statistics of fitted chains. Functions here return numbers and enums, never sentences."""
