"""Demodulating a capture from end to end."""

import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any

from rxlearn.captures import Capture, ReadOptions
from rxlearn.errors import RxlearnError
from rxlearn.separation import outputs
from rxlearn.separation.ambiguity import parse_preamble
from rxlearn.separation.linear import LinearSeparator
from rxlearn.separation.methods import Method
from rxlearn.separation.model import InterferenceModel, load_interference
from rxlearn.separation.receiver import Receiver
from rxlearn.separation.recordings import Source, opened
from rxlearn.separation.results import Bits, Demodulation
from rxlearn.separation.separator import Separator
from rxlearn.separation.stream import FEWEST_SYMBOLS
from rxlearn.separation.wanted import WantedSignal

Interference = InterferenceModel | str | os.PathLike[str] | None


def demodulate(
    source: Source,
    signal: WantedSignal,
    interference: Interference = None,
    *,
    method: Method | None = None,
    aligned: bool = False,
    preamble: str | None = None,
    differential: bool = False,
    output: str | os.PathLike[str] | None = None,
    options: ReadOptions = ReadOptions(),
    with_preview: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Demodulation:
    """Recover the bits of `signal` from a path, an array or a capture.

    Args:
        interference: A model or its folder. Without one the receiver is the matched filter.
        method: "default", "lmmse" or "matched", in place of the one that the model was learned for.
        aligned: Symbol k is at sample sps (k + 1/2), with unit gain and zero phase. Else these are found.
        preamble: Bits, or hexadecimal after 0x, that occur in the data. They settle the phase.
        differential: The data are in the steps of phase between symbols.
        output: A folder for NAME.bits, NAME.llr and NAME.clean.sigmf-*. Memory then stays constant.
        with_preview: Keep what a report plots.
        progress: Called with the share that is done.
    """
    capture = opened(source, options)
    check_length(capture.name, len(capture), signal)
    receiver = make_receiver(
        signal,
        interference,
        method,
        (capture.rate_hz, capture.frequency_at(0)),
        aligned=aligned,
        preamble=preamble,
        differential=differential,
        with_preview=with_preview,
    )
    paths = outputs.output_paths(capture.name, output) if output is not None else ()
    capture.refuse_as_output(*paths)
    try:
        bits = _all_bits(capture, receiver, progress)
        arrays = outputs.write(bits, paths, capture) if paths else outputs.collect(bits)
    except outputs.NoLockError:
        arrays = outputs.NOTHING
        # What an earlier run left under these names would pass for this one's result.
        for path in paths:
            path.unlink(missing_ok=True)
    return receiver.result(capture.name, len(capture), capture.rate_hz, arrays, paths, capture.notes)


def _all_bits(
    capture: Capture, receiver: Receiver, progress: Callable[[float], None] | None
) -> Iterator[Bits]:
    for bits in itertools.chain(receiver.receive(capture, 0, (0, len(capture))), receiver.finish()):
        yield bits
        if progress:
            progress(receiver.tally.samples / len(capture))
    if receiver.tally.lock is None:
        raise outputs.NoLockError


def make_receiver(
    signal: WantedSignal,
    interference: Interference,
    method: Method | None,
    tuning: tuple[float | None, float | None],
    **settings: Any,
) -> Receiver:
    """The receiver for samples of this `tuning`: their rate and centre in hertz. `settings` are its own."""
    check_phasing(signal.modulation, settings["preamble"], settings["differential"])
    model = load_interference(interference) if isinstance(interference, str | os.PathLike) else interference
    name = method or (model.method if model else "matched")
    return Receiver(signal, choose_separator(model, method, *tuning), name, **settings)


def check_length(name: str, samples: int, signal: WantedSignal) -> None:
    if samples < FEWEST_SYMBOLS * signal.period:
        raise RxlearnError(f"{name}: {samples:,} samples hold fewer than {FEWEST_SYMBOLS} symbols")


def check_phasing(modulation: str | None, preamble: str | None, differential: bool) -> None:
    """Raise if these ways of settling the phase cannot be used."""
    if preamble is not None and differential:
        raise RxlearnError("give --preamble or --differential, not both: either settles the phase")
    if differential and modulation == "16qam":
        raise RxlearnError("--differential is for PSK; settle the phase of 16qam with --preamble")
    if preamble is not None:
        parse_preamble(preamble)


def choose_separator(
    model: InterferenceModel | None,
    method: Method | None,
    rate_hz: float | None = None,
    frequency_hz: float | None = None,
) -> Separator:
    """`InterferenceModel.separator`, or the matched filter when there is no model."""
    if model is not None:
        return model.separator(method, rate_hz, frequency_hz)
    if method not in (None, "matched"):
        raise RxlearnError(f"the method {method} needs --interference, a model that `rxlearn learn` wrote")
    return LinearSeparator()
