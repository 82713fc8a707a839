"""What every command that trains does with an interruption, and with a folder that holds a model."""

import numpy as np
import pytest

import rxlearn
from rxlearn.datasets import from_arrays
from rxlearn.errors import RxlearnError
from rxlearn.store import read_arrays
from rxlearn.synthesis.draws import noise
from rxlearn.training import loop


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    iq, labels = noise(rng, 600, 8), rng.integers(2, size=600)
    iq[:, 3] += 2 * labels
    return from_arrays(iq, labels)


@pytest.fixture(scope="module")
def examples():
    return np.random.default_rng(0).normal([[[0]], [[1]]], size=(2, 200, 3))


class Steps:
    """Counts the steps that are taken, and interrupts the first one after `saves` checkpoints."""

    def __init__(self, monkeypatch):
        self.taken, self.saves = 0, np.inf
        step, save = loop._Run._step, loop._Run._save

        def counted(*arguments):
            if self.saves <= 0:
                self.saves = np.inf
                raise KeyboardInterrupt
            self.taken += 1
            return step(*arguments)

        def saved(*arguments):
            save(*arguments)
            self.saves -= 1

        monkeypatch.setattr(loop._Run, "_step", counted)
        monkeypatch.setattr(loop._Run, "_save", saved)

    def interrupt(self, job, saves):
        self.taken, self.saves = 0, saves
        with pytest.raises(KeyboardInterrupt):
            job()
        assert self.taken


@pytest.fixture
def steps(monkeypatch):
    return Steps(monkeypatch)


def test_select_resumes_to_the_same_plan_and_repeats_no_step(data, steps, tmp_path):
    whole, needed = rxlearn.select(data, 2, epochs=2), steps.taken

    def job():
        return rxlearn.select(data, 2, epochs=2, output=tmp_path / "plan.json")

    steps.interrupt(job, saves=2)
    assert (job(), steps.taken) == (whole, needed)
    assert [each.name for each in tmp_path.iterdir()] == ["plan.json"]
    assert rxlearn.load_plan(tmp_path / "plan.json") == whole


def test_a_written_plan_leaves_no_checkpoint_of_an_earlier_try(data, steps, tmp_path):
    steps.interrupt(lambda: rxlearn.select(data, 2, epochs=2, output=tmp_path / "plan.json"), saves=1)
    rxlearn.select(data, 3, method="fisher", score=False, output=tmp_path / "plan.json")
    assert [each.name for each in tmp_path.iterdir()] == ["plan.json"]


def test_a_search_that_ends_without_a_plan_leaves_nothing(data, tmp_path):
    with pytest.raises(RxlearnError, match="reach only"):
        rxlearn.select(data, accuracy=1, method="block", min_gap=4, epochs=1, output=tmp_path / "plan.json")
    assert not list(tmp_path.iterdir())


def test_a_deep_kernel_resumes_to_the_same_detector(steps, tmp_path):
    rows = np.random.default_rng(1).normal([[[0]], [[1]]], size=(2, 600, 3))

    def job(name="resumed"):
        how = {"method": "mmd-g", "staged": True, "progress": lambda _, done: shares.append(done)}
        return rxlearn.fit_detector(*rows, output=tmp_path / name, **how)

    shares = []
    job("whole")
    assert shares == sorted(shares) and len(shares) > 30 and shares[-1] == 1
    needed = steps.taken
    steps.interrupt(job, saves=1)
    job()
    assert steps.taken == needed
    np.testing.assert_equal(read_arrays(tmp_path / "resumed"), read_arrays(tmp_path / "whole"))
    assert len(list((tmp_path / "resumed").iterdir())) == 2


def test_another_run_in_the_folder_leaves_a_checkpoint_alone(data, steps, monkeypatch, tmp_path):
    monkeypatch.setattr("rxlearn.training.classifier.CHECKPOINT_SECONDS", 0)
    steps.interrupt(lambda: rxlearn.train(data, tmp_path, epochs=2), saves=3)
    assert rxlearn.train(data, tmp_path, epochs=0.1).resumed_from == 0
    assert rxlearn.train(data, tmp_path, epochs=2, device="cpu").resumed_from == 3
    assert len(list(tmp_path.iterdir())) == 3


def test_a_model_is_replaced_only_by_its_own_command_and_never_as_an_input(data, examples, tmp_path):
    mine, detector = tmp_path / "mine", tmp_path / "detector"
    for _ in range(2):
        rxlearn.train(data, mine, epochs=0.1)
        rxlearn.fit_detector(*examples, method="glrt", output=detector)
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    for job, cause in (
        (lambda: rxlearn.fit_detector(*examples, output=mine), "another command"),
        (lambda: rxlearn.learn(noise(np.random.default_rng(0), 10**5), output=mine), "another command"),
        (lambda: rxlearn.train(data, detector), "another command"),
        (lambda: rxlearn.train(data, mine, start=detector / ".." / "mine"), "inputs never change"),
    ):
        with pytest.raises(RxlearnError, match=cause):
            job()
    assert {path: path.read_bytes() for path in tmp_path.glob("*/*")} == before
