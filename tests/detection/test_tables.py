import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rxlearn
from rxlearn.cli import main
from rxlearn.detection import csv_tables
from rxlearn.detection.csv_tables import read_table
from rxlearn.errors import RxlearnError

NAMES = ["Mass", "pT (GeV)", "jets", "Channel"]


def events(count, target, seed):
    rng = np.random.default_rng(seed)
    mass, momentum = rng.normal(1200 + 90 * target, 100, count), rng.exponential(1, count) - 0.5
    kinds = rng.choice(["ee", "mu mu"], count, p=[0.5 + 0.3 * target, 0.5 - 0.3 * target])
    cells = zip(mass, momentum, rng.poisson(2, count), kinds, rng.random(count) < 0.1, strict=True)
    return [[f"{a:.3f}", "" if gap else f"{b:.4f}", str(c), str(d)] for a, b, c, d, gap in cells]


def text(rows, names=NAMES, delimiter=",", **style):
    csv.writer(out := io.StringIO(), delimiter=delimiter, **style).writerows([names, *rows])
    return out.getvalue()


def commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


FORMS = {
    "semicolons": lambda rows: text(commas(rows), delimiter=";"),
    "thousands": lambda rows: text(
        [[f"{row[0][0]}.{row[0][1:]}" if row[0][4] == "," else row[0], *row[1:]] for row in commas(rows)],
        delimiter=";",
    ),
    "quoted commas": lambda rows: text(commas(rows), quoting=csv.QUOTE_ALL),
    "tabs": lambda rows: text(rows, delimiter="\t"),
    "title": lambda rows: "Run 7, 2021\n\n" + text(rows),
    "padded title": lambda rows: "sep=;\nRun 7;;;\n;;;\n" + text(commas(rows), delimiter=";"),
    "mark": lambda rows: "\ufeff" + text(rows),
    "empty rows": lambda rows: text([*rows[:5], [], [""] * 4, *rows[5:], [""] * 4]),
    "order and case": lambda rows: text(
        [row[::-1] for row in rows[::-1]], [f" {name.upper()}" for name in NAMES[::-1]]
    ),
    "index": lambda rows: text([[k, *row] for k, row in enumerate(rows)], ["", *NAMES]),
    "identifier": lambda rows: text(
        [[7000 + 3 * k + k % 2, *row, f"a{k}"] for k, row in enumerate(rows)], ["EventId", *NAMES, "file"]
    ),
    "comments": lambda rows: "# made by a script\n# " + text(rows, lineterminator="\n"),
    "last delimiter": lambda rows: text([[*row, ""] for row in rows], [*NAMES, ""]),
    "missing words": lambda rows: text([[cell or "N/A" for cell in row] for row in rows]),
    "old line ends": lambda rows: text(rows, lineterminator="\r"),
    "units": lambda rows: text([["GeV", "GeV", "", ""], *rows[:9], NAMES, *rows[9:]]),
    "dates": lambda rows: text(
        [[*row, f"{k % 9 + 1}.03.2021"] for k, row in enumerate(rows)], [*NAMES, "Day"]
    ),
    "R": lambda rows: text(
        [[k + 1, *row] for k, row in enumerate(rows)], delimiter=" ", quoting=csv.QUOTE_ALL
    ),
    "copies": lambda rows: text(rows + rows[:40]),
}
SETS = events(150, True, 0)[:60] + events(140, False, 1), events(400, False, 2), events(300, True, 3)


def saved(folder, *texts):
    paths = [folder / f"{name}.csv" for name in ("observed", "background", "target")]
    for path, content in zip(paths, texts, strict=True):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return paths


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return rxlearn.detect(*saved(tmp_path_factory.mktemp("clean"), *map(text, SETS)), method="neyman-pearson")


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_result(form, clean, tmp_path):
    assert clean.sigma > 2
    every = rxlearn.detect(*saved(tmp_path, *map(FORMS[form], SETS)), method="neyman-pearson")
    one = rxlearn.detect(
        *saved(tmp_path, FORMS[form](SETS[0]), *map(text, SETS[1:])), method="neyman-pearson"
    )
    assert every.log_p == one.log_p == clean.log_p


def labelled(rows, value):
    return text([[*row, value(k)] for k, row in enumerate(rows)], [*NAMES, "Label"])


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (
            [labelled(SETS[0], lambda _: 0), labelled(SETS[1], lambda _: 0), labelled(SETS[2], lambda _: 1)],
            "'Label' alone tells",
        ),
        (
            [text(SETS[0]), labelled(SETS[1], lambda _: "b"), labelled(SETS[2], lambda _: "s")],
            "'Label' alone tells",
        ),
        ([text(SETS[0] + SETS[1][:50]), None, None], "50 of its 250 rows repeat"),
        ([None, text(SETS[1][:25]), None], "25 rows are too few to calibrate"),
        ([None, None, text(SETS[2][:5])], "5 rows are too few to learn"),
        ([text([row[:3] for row in SETS[0]], NAMES[:3]), None, None], "no column 'channel'"),
        ([text([*SETS[0], ["Total", "1", "2", "ee"]]), None, None], "'Total' among numbers"),
        ([text([*SETS[0], ["1", "2"]]), None, None], "row 201 has 2 cells"),
        ([text([["1,200", "1", "2", "ee"]] * 3), None, None], "decimal comma or a thousands"),
        ([text(SETS[0][1:], SETS[0][0]), None, None], "no header row"),
        ([text(SETS[0]).encode("utf-16"), None, None], "not UTF-8"),
        ([text([]), None, None], "no rows"),
        (["", None, None], "no rows"),
        ([text(SETS[0], ["a", "A", "b", "c"]), None, None], "two columns"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(texts, cause, tmp_path, capsys):
    paths = saved(
        tmp_path, *(text(rows) if own is None else own for own, rows in zip(texts, SETS, strict=True))
    )
    assert (
        main(["detect", str(paths[0]), f"--background={paths[1]}", f"--target={paths[2]}", "--method=l2"])
        == 1
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_the_command_saves_reuses_and_reports(tmp_path, capsys):
    observed, background, target = map(
        str, saved(tmp_path, *(labelled(rows, lambda _, k=k: k) for k, rows in enumerate(SETS)))
    )
    odd, model, page = tmp_path / "<b>odd.csv", str(tmp_path / "model"), tmp_path / "page.html"
    odd.write_text(text([[*row[:2], "9", row[3]] for row in SETS[0]]))
    examples = ["--background", background, "--target", target, "--drop", "label"]
    assert main(["detect", observed, *examples, "--save", model, "--json"]) == 0
    assert (
        main(["detect", observed, "absent.csv", str(odd), "--model", model, "--json", "--report", str(page)])
        == 1
    )
    first, again, absent, strange = map(json.loads, capsys.readouterr().out.splitlines())
    assert first == again
    assert first["fraction_interval"][0] < 0.3 < first["fraction_interval"][1]
    assert "No such file" in absent["error"]
    assert (first["resembles_neither"], strange["resembles_neither"]) == (False, True)
    assert "'jets'" in strange["notes"][0]
    assert "&lt;b&gt;odd.csv" in page.read_text()
    assert (
        main(
            [
                "detect",
                "--plan",
                "3",
                "--observations",
                "900",
                "--fraction",
                "30%",
                *examples,
                "--report",
                str(page),
            ]
        )
        == 0
    )
    assert "the examples needed are" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,25\n3\n", {"x": [1.5, 2.25, 3]}),
        ("1 2.5\n3   4\n", {"1": [1, 3], "2": [2.5, 4]}),
        ("# b a\n1 2\n3 4\n", {"b": [1, 3], "a": [2, 4]}),
        ("0,1\n5,6.5\n7,8\n", {"0": [5, 7], "1": [6.5, 8]}),
        ("Title\nx\n1.5\n\u22122\n", {"x": [1.5, -2]}),
        ("a,b\n50%,1e3\n", {"a": [0.5], "b": [1000]}),
        ("a,b\n,NA\n1,2\n", {"a": [np.nan, 1], "b": [np.nan, 2]}),
        ("a,b,c\n,,1\n1,2,3\n", {"a": [np.nan, 1], "b": [np.nan, 2], "c": [1, 3]}),
    ],
)
def test_small_tables(content, expected, tmp_path):
    (tmp_path / "a.csv").write_text(content)
    np.testing.assert_equal(
        {name: each.values.tolist() for name, each in read_table(tmp_path / "a.csv").columns.items()},
        expected,
    )


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text('01.,;\t\n\r "#a-e%', max_size=40))
def test_any_text_is_a_table_or_one_line(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "fuzzed.csv").write_text(content)
    try:
        table = read_table(path)
    except RxlearnError:
        return
    assert {len(each.values) for each in table.columns.values()} == {len(table)}


def test_truth_values_match_in_any_spelling(tmp_path):
    def spelled(rows, no, yes):
        return text([[*row[:3], yes if row[3] == "ee" else no] for row in rows])

    forms = (
        [("False", "True")] * 3,
        [("0", "1"), ("F", "T"), ("no", "yes")],
        [("no", "yes"), ("0", "1"), ("0", "1")],
    )
    texts = ([spelled(rows, *words) for rows, words in zip(SETS, each, strict=True)] for each in forms)
    assert (
        len({rxlearn.detect(*saved(tmp_path, *each), method="neyman-pearson").log_p for each in texts}) == 1
    )


def test_rows_of_missing_values_count_and_empty_ones_get_a_note(tmp_path):
    rng = np.random.default_rng(0)

    def rows(count, missing, cell):
        return text(rng.permutation([*rng.normal(size=(count, 2)), *[[cell] * 2] * missing]), ["a", "b"])

    counted = rxlearn.detect(*saved(tmp_path, rows(320, 80, "NA"), rows(995, 5, "NA"), rows(200, 800, "NA")))
    assert counted.rows == 400 and counted.sigma > 7
    skipped = rxlearn.detect(*saved(tmp_path, rows(320, 80, ""), rows(995, 5, ""), rows(200, 800, "")))
    assert skipped.rows == 320 and "skipped (80)" in skipped.notes[0]


def test_rows_of_a_group_count_once(tmp_path):
    rng = np.random.default_rng(0)

    def runs(count, shift):
        values = np.repeat(rng.normal(shift, size=(count, 2)), 20, axis=0) + rng.normal(
            0, 0.1, (20 * count, 2)
        )
        return text([[f"run{k // 20}", *row] for k, row in enumerate(values)], ["run", "a", "b"])

    observed, *examples = saved(tmp_path, runs(10, 2), runs(100, 0), runs(50, 2))
    result = rxlearn.detect(observed, *examples, group="Run", method="matched-filter")
    assert (result.rows, result.units, result.calibration_units) == (200, 10, 60)
    assert result.sigma > 4


@pytest.mark.parametrize("late", ["", "NA,2\n", "# a note\n", "a,b\n", '"7",2\n', ",\n", "\n" * 700])
def test_a_long_table_of_numbers_may_turn_untidy_anywhere(tmp_path, monkeypatch, late):
    monkeypatch.setattr(csv_tables, "_CHUNK_CELLS", 200)
    lines = [f"{number / 4},{-number}\n" for number in range(1000)]
    (path := tmp_path / "long.csv").write_text("".join(["a,b\n", *lines[:650], late, *lines[650:]]))
    extra = {"NA,2\n": [np.nan], '"7",2\n': [7]}.get(late, [])
    expected = np.r_[np.arange(650) / 4, extra, np.arange(650, 1000) / 4]
    np.testing.assert_array_equal(csv_tables.read_table(path).columns["a"].values, expected)
