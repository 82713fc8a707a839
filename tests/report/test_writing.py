import subprocess
import sys

import pytest

from rxlearn import RxlearnError
from rxlearn.report import write_report

MARKUP = '"><script>alert(1)<script> $\\nope$ {{ 7 * 7 }}'


def assert_inert(shown):
    assert not shown.find("script")
    assert any(tag.get("content", "").startswith("default-src 'none'") for tag in shown.find("meta"))
    assert {tag["src"][:11] for tag in shown.tags if "src" in tag} == {"data:image/"}
    anchors = {f"#{tag['id']}" for tag in shown.tags if "id" in tag}
    assert {tag["href"] for tag in shown.tags if "href" in tag} == anchors
    assert all(tag["title"].startswith(MARKUP) for tag in shown.find("h1"))


def test_markup_in_a_demodulation_stays_text(page, make_demodulation):
    shown = page([make_demodulation(file=MARKUP + "\udcff", notes=(MARKUP,), route=(MARKUP,))] * 2)
    assert_inert(shown)
    assert shown.text.count(MARKUP) == 8


def test_markup_in_an_evaluation_stays_text(page, make_evaluation):
    curves = {MARKUP: make_evaluation().curves["default"]}
    shown = page([make_evaluation(recordings=(MARKUP + "\udcff",), curves=curves)] * 2)
    assert_inert(shown)
    assert shown.text.count(MARKUP) == 14


def test_kinds_do_not_mix_and_the_old_report_stays(tmp_path, make_result, make_demodulation):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(RxlearnError, match="not Classification and Demodulation"):
        write_report(iter([make_demodulation(), make_result()]), path)
    assert path.read_text() == "old"


def test_it_imports_only_what_it_needs(tmp_path):
    script = """
import sys
from rxlearn.report import write_report
assert not {"scipy", "matplotlib", "jinja2", "rxlearn.separation"} & set(sys.modules)
from rxlearn import Classification
write_report(Classification("a", 1, None, None, ()), sys.argv[1])
assert "rxlearn.separation" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "report.html"], check=True)
