import pytest

from rxlearn.dsp.modulations import MODULATIONS
from rxlearn.errors import RxlearnError
from rxlearn.synthesis import BUILT_IN_RECIPES, Recipe, load_recipe


def test_built_in_recipes():
    assert {"all", "clean", "digital"} <= set(BUILT_IN_RECIPES)
    assert load_recipe("clean") == Recipe()
    assert load_recipe("all").modulations == MODULATIONS
    assert all(load_recipe("all").impairments.model_dump().values())


def test_a_file_extends_a_built_in_and_overrides_win(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('extends = "digital"\nlength = 256\nper_cell = 9\n[impairments]\nbits = 12\n')
    recipe = load_recipe(path, length=128)
    assert (recipe.length, recipe.per_cell, recipe.impairments.bits) == (128, 9, 12)
    assert recipe.impairments.dc == load_recipe("all").impairments.dc
    assert load_recipe(recipe) == recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lenght = 5", "unknown key lenght; choose from modulations, snr_db, length"),
        ("[impairments]\nhum = 1", "unknown key impairments.hum; choose from clock_offset_ppm"),
        ("length = 8", "length must be a whole number from 32 to 65536, not 8"),
        ("length = true", "length must be a whole number"),
        ("length = 32", "length must be at least 64"),
        ("per_cell = 1e3", "per_cell must be a whole number from 1 to 1000000"),
        ('modulations = ["qpsk", "17qam"]', "modulations must be a list of different names from ook, 4ask"),
        ('modulations = ["am", "am"]', "different names"),
        ('modulations = "am"', "a list"),
        ("snr_db = []", "snr_db must be a list of 1 to 1000"),
        ("snr_db = [nan]", "from -100 to 100, not nan"),
        ("samples_per_symbol = [8, 4]", "samples_per_symbol must be [low, high], in order, from 2 to 1024"),
        ("bandwidth = [0.1]", "bandwidth must be [low, high]"),
        ("impairments = 3", "impairments must be a table"),
        ("[impairments]\ndc = -1", "impairments.dc must be a number from 0 to 10, not -1"),
        ("[impairments]\nfilter_cutoff = [0.1, 0.7]", "from 0.05 to 0.5"),
        ("[impairments]\nfilter_cutoff = [0.1, 0.2]\ncarrier_offset = 0.3", "above carrier_offset"),
        ('extends = "most"', "extends must be one of all, clean"),
        ("length = ", "not valid TOML"),
        pytest.param("#" * 70_000, "at most 64 KiB", id="huge"),
    ],
)
def test_a_fault_is_one_line_naming_file_key_and_range(tmp_path, text, message):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    with pytest.raises(RxlearnError) as caught:
        load_recipe(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_an_unknown_name_lists_the_built_ins():
    with pytest.raises(RxlearnError, match=r"everything: .* one of all, clean"):
        load_recipe("everything")
