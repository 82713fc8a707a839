"""Files that hold samples and nothing else."""

import mmap
import re
from pathlib import Path

from rxlearn.captures.datatypes import contradiction, parse_datatype
from rxlearn.captures.frames import run_frames, whole_samples
from rxlearn.captures.names import read_name
from rxlearn.captures.options import ReadOptions
from rxlearn.captures.recording import Recording
from rxlearn.errors import RxlearnError

# Any bytes are valid 8-bit samples, so each signature is long enough that noise will not match it.
_IMPOSTORS = (
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`"),
    (rb"(?:\.\./|/|\.git/)[./\w]*annex/objects/", "a git-annex pointer", "fetch it with `git annex get`"),
    (
        rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|head|body|\?xml|!-- )",
        "a web page",
        "download the raw file instead",
    ),
    (rb"PK\x03\x04.\x00|7z\xbc\xaf\x27\x1c|\xfd7zXZ\x00|BZh.1AY&SY", "an archive", "unpack it first"),
    (rb"\x1f\x8b\x08[\x00\x08].{4}[\x00\x02\x04][\x00-\x0d\xff]", "gzip-compressed", "unpack it first"),
    (rb"fLaC[\x00\x80]\x00|OggS\x00\x02|ID3[\x02-\x04]\x00", "compressed audio", "convert it to WAV"),
    (rb"\x89HDF\r\n", "an HDF5 file", "save the samples as .npy or SigMF"),
)


def refuse_impostor(data: mmap.mmap) -> None:
    """Raise if the file is plainly something else under a capture's name, as failed downloads are."""
    head = data[:4096]
    for signature, what, remedy in _IMPOSTORS:
        if re.match(signature, head, re.DOTALL):
            raise RxlearnError(f"it is {what}, not samples; {remedy}")
    # Quiet unsigned samples sit near 127, among the letters, so text must also have spaces or lines.
    if len(head) >= 12 and re.fullmatch(rb"[\t\n\r -~]+", head) and re.search(rb"[\n ]", head):
        raise RxlearnError("it is text, not samples; download it again, or save the numbers as .npy")


def read_raw(path: Path, data: mmap.mmap, options: ReadOptions) -> Recording:
    refuse_impostor(data)
    named = read_name(path.name).format
    name = options.format or named
    if name is None:
        raise RxlearnError(
            "its name does not say how the samples are stored; give --format, such as cu8 (RTL-SDR), "
            "ci8 (HackRF), ci16_le (USRP, Pluto, bladeRF) or cf32_le (GNU Radio)"
        )
    datatype = parse_datatype(name)
    notes = contradiction(datatype, named, "name")
    runs = (whole_samples(0, len(data), datatype.size, notes),)
    frames = run_frames(data, runs, datatype, channel=options.channel)
    source = "option" if options.format else "file name"
    return Recording("raw", frames, (path,), source, notes=tuple(notes), data_path=path, runs=runs)
