"""ZeroMQ over a socket file."""

import os
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
import zmq
from numpy.testing import assert_array_equal

from rxlearn.captures import ReadOptions, open_capture
from rxlearn.captures.live import Batch, open_stream
from rxlearn.errors import RxlearnError

pytestmark = pytest.mark.skipif(not zmq.has("ipc"), reason="this system has no socket files")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    # Relative names, because a temporary folder's own can be too long for a socket.
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", [zmq.XPUB, zmq.PUSH], ids=["pub", "push"])
def test_it_waits_for_a_sender_and_its_folder(iq, kind):
    stream = open_stream("ipc://made-later/radio", ReadOptions(duration=len(iq)))
    with zmq.Context() as context, context.socket(kind) as sender:
        sender.linger, sender.sndtimeo, sender.rcvtimeo = 0, 30_000, 30_000

        def send():
            Path("made-later").mkdir()
            sender.bind("ipc://made-later/radio")
            if kind == zmq.XPUB:
                sender.recv()  # the subscription
            sender.send(iq.tobytes())

        start, deadline = threading.Timer(0.1, send), threading.Timer(30, stream.stop)
        start.start()
        deadline.start()
        parts = [each.capture.read() for each in stream.batches(len(iq), len(iq)) if isinstance(each, Batch)]
        deadline.cancel()
        start.join()
    assert_array_equal(np.concatenate(parts), iq)


@pytest.mark.parametrize(
    ("path", "hint"),
    [(".", "a folder"), ("a" * 200, "shorter path"), ("\udcff", "address is like"), ("", "address is like")],
    ids=["folder", "long", "undecodable", "empty"],
)
def test_a_path_that_no_sender_could_use(path, hint):
    with pytest.raises(RxlearnError, match=hint):
        open_stream(f"ipc://{path}")


def test_an_absolute_path_that_lacks_its_third_slash(tmp_path, monkeypatch):
    monkeypatch.setattr(zmq, "IPC_PATH_MAX_LEN", 4096)
    with pytest.raises(RxlearnError, match=f"three slashes: ipc://{tmp_path}/radio"):
        open_stream(f"ipc:/{tmp_path}/radio")


def test_another_user_s_socket(monkeypatch):
    Path("radio").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)  # No mode would keep root out.
    with pytest.raises(RxlearnError, match="no permission"):
        open_stream("ipc://radio")


def test_a_socket_named_as_a_file():
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("radio")
        with pytest.raises(RxlearnError, match="ipc://radio"):
            open_capture("radio")
