"""Samples from a ZeroMQ PUB or PUSH socket, such as GNU Radio's sinks."""

import os
import socket
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import zmq

from rxlearn.captures.datatypes import Datatype
from rxlearn.captures.live.arrivals import POLL_S, Arrival, Arrivals
from rxlearn.captures.live.tag_header import split_message
from rxlearn.errors import RxlearnError

# ZeroMQ's own thread fills a queue while ours waits its turn. Beyond that a PUB sender discards messages.
_QUEUED_MESSAGES = {zmq.SUB: 4096, zmq.PULL: 64}
# A leap in the sender's count beyond these is no loss that really happened.
_LONGEST_LEAP, _FASTEST_RATE_HZ = 1 << 28, 1e9


def endpoint(address: str) -> str:
    """What to connect to. ZeroMQ itself would try a misspelt address for ever, and in silence."""
    try:
        if address.startswith("ipc://") and (path := address.removeprefix("ipc://")):
            _check_socket_file(path)
            return address
        parts = urlsplit(address)
        host, port = parts.hostname, parts.port
        if address.rstrip("/") != f"tcp://{parts.netloc}" or not host or not port or "@" in address:
            raise ValueError
        if host == "*":
            raise RxlearnError(f"* is for the sender; name its machine, as in tcp://127.0.0.1:{port}")
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except ValueError:
        raise RxlearnError("a ZeroMQ address is like tcp://127.0.0.1:5555 or ipc:///tmp/radio") from None
    except socket.gaierror:
        raise RxlearnError(f"no machine is called {host}; check the address") from None
    # Senders listen on IPv4 unless they are told otherwise.
    family, *_, place = min(found, key=lambda each: each[0] != socket.AF_INET)
    return f"tcp://[{place[0]}]:{port}" if family == socket.AF_INET6 else f"tcp://{place[0]}:{port}"


def _check_socket_file(name: str) -> None:
    """The file may be missing, and its folder too: a sender that has not started will make them."""
    if len(name.encode()) > zmq.IPC_PATH_MAX_LEN > 0:
        raise RxlearnError(f"a socket's path is at most {zmq.IPC_PATH_MAX_LEN} bytes; use a shorter path")
    path = Path(name)
    if path.is_dir():
        raise RxlearnError("it is a folder; name the sender's socket file")
    if path.exists() and not os.access(path, os.W_OK):
        raise RxlearnError("no permission to connect; make the socket file writable, or run as its owner")
    if not path.parent.exists() and ("/" / path.parent).exists():
        raise RxlearnError(f"an absolute path takes three slashes: ipc:///{name}")


def _messages(address: str) -> Generator[tuple[memoryview, bool] | None, None, None]:
    """Each message, and whether its sender waits for its reader."""
    context = zmq.Context()
    try:
        # A sender turns away the kind of socket that does not suit it, so nobody need say which it is.
        poller = zmq.Poller()
        for kind, queued in _QUEUED_MESSAGES.items():
            each = context.socket(kind)
            each.rcvhwm, each.rcvtimeo, each.ipv6 = queued, int(1000 * POLL_S), "[" in address
            if kind == zmq.SUB:
                each.subscribe(b"")
            each.connect(address)
            poller.register(each, zmq.POLLIN)
        while not (ready := poller.poll(int(1000 * POLL_S))):
            yield None
        chosen = ready[0][0]
        for each, _ in poller.sockets:
            if each is not chosen:
                each.close(linger=0)
        can_wait = chosen.type == zmq.PULL
        while True:
            try:
                frame = chosen.recv(copy=False)
            except zmq.Again:
                yield None
                continue
            if not frame.more:  # what comes before the last part is a topic
                yield frame.buffer, can_wait
    except zmq.ZMQError as error:
        raise RxlearnError(error.strerror) from None
    finally:
        context.destroy(linger=0)


def read_socket(address: str, datatype: Datatype) -> Arrivals:
    """The samples sent from an `endpoint`, and the gaps that their headers show."""
    expected, heard = None, 0.0
    with closing(_messages(address)) as messages:
        for message in messages:
            if message is None:
                yield None
                continue
            offset, data = split_message(message[0])
            count, spare = divmod(len(data), datatype.size)
            if spare:
                raise RxlearnError(
                    f"a message of {len(data):,} bytes is no whole number of {datatype} samples; "
                    "give the sender's --format"
                )
            leap = 0 if offset is None or expected is None else offset - expected
            believable = 0 <= leap <= _LONGEST_LEAP + _FASTEST_RATE_HZ * (time.monotonic() - heard)
            expected, heard = None if offset is None else offset + count, time.monotonic()
            yield Arrival(data, leap if believable else None, can_wait=message[1])
