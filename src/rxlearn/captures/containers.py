"""Telling which container a file is: by its first bytes where it has a signature, else by its name."""

import re
from pathlib import Path

from rxlearn.captures.blue import read_blue
from rxlearn.captures.frames import map_file
from rxlearn.captures.matlab import read_matlab
from rxlearn.captures.npy import read_npy
from rxlearn.captures.options import ReadOptions
from rxlearn.captures.raw import read_raw, refuse_impostor
from rxlearn.captures.recording import Recording
from rxlearn.captures.sigmf_metadata import DATA, META, sibling
from rxlearn.captures.sigmf_reader import read_pair
from rxlearn.captures.wav import read_wav
from rxlearn.errors import RxlearnError

_NEEDS_HEADER = {".wav": "WAV", ".npy": "NumPy", ".mat": "MATLAB 5 or later"}


def read_container(path: Path, options: ReadOptions) -> Recording:
    if not path.exists():
        # SigMF's own tools name a recording without its extension.
        if Path(f"{path}{META}").is_file():
            return read_pair(Path(f"{path}{META}"), options)
        if re.match(r"-$|(tcp|ipc):/", str(path)):
            raise RxlearnError("only classify and demodulate read a stream; save it to a file")
        raise RxlearnError("no such file")
    if path.is_socket():
        raise RxlearnError(f"it is a socket; classify and demodulate read ZeroMQ's as ipc://{path}")
    if not path.is_file():
        what = "a folder; name the captures in it" if path.is_dir() else "a pipe or device; save it to a file"
        raise RxlearnError(f"it is {what}")

    data, suffix = map_file(path), path.suffix.lower()
    if suffix == META:
        if not re.match(rb"[^<\w]*\{", data[:4096]):
            refuse_impostor(data)
        return read_pair(path, options)
    if suffix == DATA:
        meta_path = sibling(path, META)
        if meta_path.is_file():
            return read_pair(meta_path, options, path)
        if not options.format:
            raise RxlearnError(f"{meta_path.name} is missing; put it in the same folder, or give --format")
    if re.search(r"\.sigmf(\.tar)?(\.(gz|xz|bz2|zip))?$", path.name.lower()):
        # Deferred because tarfile and zipfile cost more to import than the rest of this package.
        from rxlearn.captures.sigmf_archive import read_archive

        if data[:1] in (b"<", b"\n") or data[:13] == b"version https":
            refuse_impostor(data)
        return read_archive(path, data, options)

    if data[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and data[8:12] == b"WAVE":
        return read_wav(path, data, options)
    if data[:6] == b"\x93NUMPY":
        return read_npy(path, options)
    if data[:7] == b"MATLAB " or (suffix == ".mat" and data[126:128] in (b"IM", b"MI")):
        return read_matlab(path, data, options)
    if data[:8] in (b"BLUEEEEI", b"BLUEIEEE"):
        return read_blue(path, data, options)
    if suffix in _NEEDS_HEADER and not options.format:
        refuse_impostor(data)
        raise RxlearnError(f"it has no {_NEEDS_HEADER[suffix]} header; if it is raw samples, give --format")
    return read_raw(path, data, options)
