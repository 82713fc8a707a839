import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from rxlearn.errors import RxlearnError
from rxlearn.runtime import Network
from rxlearn.store import ModelCard, write_model

CARD = ModelCard(task="test", architecture="triple")
WIDTH = 256


def tripler():
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", WIDTH]) for name in "xy")
    weights = numpy_helper.from_array(3 * np.eye(WIDTH, dtype=np.float32), "w")
    graph = helper.make_graph([helper.make_node("MatMul", ["x", "w"], ["y"])], "g", [x], [y], [weights])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


@pytest.fixture
def folder(tmp_path):
    write_model(tmp_path, CARD, {}, tripler().SerializeToString())
    return tmp_path


def test_many_threads_each_get_their_own_answer(folder):
    network = Network(folder)
    assert network.card == CARD
    inputs = [np.full((n, 2 * WIDTH), n, np.float32)[:, ::2] for n in range(1, 40)]
    with ThreadPoolExecutor(4) as pool:
        for x, (y,) in zip(inputs, pool.map(lambda x: network.run({"x": x}), inputs), strict=True):
            np.testing.assert_array_equal(y, 3 * x)


def test_idle_workers_use_no_processor(folder):
    network = Network(folder, threads=2)
    time.sleep(0.2)  # Lets threads of earlier tests settle.
    network.run({"x": np.ones((512, WIDTH), np.float32)})
    before = time.process_time()
    time.sleep(0.1)
    assert time.process_time() - before < 0.02


@pytest.mark.parametrize("inputs", [{}, {"x": np.ones((1, 3), np.float32)}, {"x": np.ones((1, WIDTH))}])
def test_wrong_inputs_get_one_line_and_no_log(folder, inputs, capfd):
    with pytest.raises(RxlearnError, match=r"model\.onnx: cannot run on these inputs \([^\n]*\)$"):
        Network(folder).run(inputs)
    assert capfd.readouterr() == ("", "")


def test_a_graph_that_is_not_onnx_gets_one_line_and_no_log(tmp_path, capfd):
    write_model(tmp_path, CARD, {}, b"not a graph")
    with pytest.raises(RxlearnError, match="cannot be loaded"):
        Network(tmp_path)
    assert capfd.readouterr() == ("", "")


def test_external_data_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(tripler(), "split.onnx", save_as_external_data=True, location="weights.bin")
    write_model(tmp_path, CARD, {}, (tmp_path / "split.onnx").read_bytes())
    with pytest.raises(RxlearnError, match="other files"):
        Network(tmp_path)
