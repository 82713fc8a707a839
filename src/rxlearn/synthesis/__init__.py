"""The simulator: transmitters, channels and receivers, as labelled windows or whole scenes."""

from rxlearn.synthesis.recipes import BUILT_IN_RECIPES, Impairments, Recipe, load_recipe
from rxlearn.synthesis.windows import Windows, simulate_grid, simulate_windows

__all__ = [
    "BUILT_IN_RECIPES",
    "Impairments",
    "Recipe",
    "Windows",
    "load_recipe",
    "simulate_grid",
    "simulate_windows",
]
