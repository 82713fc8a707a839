"""Radio receivers that learn from examples."""
