"""`demodulate_stream`: from samples as they arrive to their bits."""

import os
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from rxlearn.captures import ReadOptions
from rxlearn.captures.live import (
    INTERVAL_S,
    Batch,
    Drop,
    Note,
    Stall,
    Stream,
    StreamSource,
    check_interval,
    open_stream,
)
from rxlearn.errors import RxlearnError
from rxlearn.separation import outputs
from rxlearn.separation.appending import Appender
from rxlearn.separation.demodulation import Interference, check_length, make_receiver
from rxlearn.separation.methods import Method
from rxlearn.separation.receiver import Receiver
from rxlearn.separation.results import Bits, LockUpdate, StreamDemodulation
from rxlearn.separation.tally import Tally
from rxlearn.separation.wanted import WantedSignal

Event = Bits | LockUpdate | Drop | Note | StreamDemodulation
_MOST_GAPS = 1000


def demodulate_stream(
    source: StreamSource | Stream,
    signal: WantedSignal,
    interference: Interference = None,
    *,
    method: Method | None = None,
    aligned: bool = False,
    preamble: str | None = None,
    differential: bool = False,
    output: str | os.PathLike[str] | None = None,
    options: ReadOptions = ReadOptions(),
    interval_s: float = INTERVAL_S,
) -> Generator[Event, None, None]:
    """Recover the bits of `signal` from a stream, in bounded memory. Other arguments are as for `demodulate`.

    `Bits` follow each other without a break, with placeholders where samples were dropped. The last event is
    a `StreamDemodulation`.

    Args:
        source: `"-"` for standard input, a ZeroMQ address, a named pipe, a binary file or an open stream.
        output: A folder for the files, which hold all the `Bits` given so far. None is ever replaced.
        interval_s: The time between `LockUpdate`s while the lock stays as it is, by the clock.

    Raises:
        RxlearnError: At once for a bad option or model; for bad samples, after the bits before them.
    """
    check_interval(interval_s)
    stream = source if isinstance(source, Stream) else open_stream(source, options)
    if stream.options.band is not None:
        raise RxlearnError(f"{stream.name}: --band does not apply here; give the wanted carrier as --offset")
    receiver = make_receiver(
        signal,
        interference,
        method,
        (stream.rate_hz, stream.frequency_hz),
        aligned=aligned,
        preamble=preamble,
        differential=differential,
        most_gaps=_MOST_GAPS,
    )
    paths = outputs.output_paths(stream.stem, output) if output is not None else ()
    return _Demodulator(stream, signal, receiver, paths, interval_s).events()


class _Demodulator:
    """The receiver counts samples from the first that is selected, and events from the first that came."""

    def __init__(
        self,
        stream: Stream,
        signal: WantedSignal,
        receiver: Receiver,
        paths: tuple[Path, ...],
        interval_s: float,
    ) -> None:
        self._stream, self._signal, self._receiver = stream, signal, receiver
        self._paths, self._interval_s = paths, interval_s
        self._appender = Appender(paths, stream.rate_hz, stream.frequency_hz) if paths else None
        self._unreported, self._place, self._locked, self._due = Tally(), (stream.start, 0), False, 0.0

    def events(self) -> Generator[Event, None, None]:
        stream, receiver, joiner = self._stream, self._receiver, self._receiver.joiner
        with ExitStack() as stack:
            if self._appender:
                stack.callback(self._appender.close)
            batches = stream.batches(joiner.longest_part, joiner.block_size, joiner.context)
            try:
                for event in stack.enter_context(closing(batches)):
                    yield from self._handle(event)
                    if stream.overdue:
                        break
            except RxlearnError:
                yield from self._finish()
                raise
            yield from self._finish()
        samples, notes = receiver.tally.samples, tuple[str, ...]()
        if not stream.stopped:
            check_length(stream.name, samples, self._signal)
        if len(receiver.tally.gaps) == _MOST_GAPS:
            notes += (f"only the last {_MOST_GAPS:,} gaps are counted here",)
        result = receiver.result(stream.name, samples, stream.rate_hz, outputs.NOTHING, self._paths, notes)
        yield StreamDemodulation(**vars(result), dropped=stream.dropped)

    def _handle(self, event: Batch | Drop | Note | Stall) -> Iterator[Event]:
        first = self._stream.start
        if isinstance(event, Batch):
            span = event.start - first, event.stop - first
            bits = self._receiver.receive(
                event.capture, event.origin - first, span, lambda: self._stream.overdue
            )
            yield from self._deliver(bits)
            if time.monotonic() >= self._due:
                yield from self._report()
        elif isinstance(event, Drop):
            yield from self._finish()
            yield event
            yield from self._deliver(
                self._receiver.skip((event.start - first, event.start + event.count - first))
            )
        elif isinstance(event, Stall):
            yield from self._report()
        else:
            yield event

    def _finish(self) -> Iterator[Event]:
        yield from self._deliver(self._receiver.finish())
        yield from self._report()

    def _deliver(self, stream: Iterable[Bits]) -> Iterator[Event]:
        for bits in stream:
            if self._locked != (bits.lock is not None):
                yield from self._report()
                self._locked, self._due = not self._locked, 0.0
            if self._appender:
                self._appender.append(bits)
            self._unreported.add(bits)
            yield replace(bits, start=self._stream.start + bits.start)

    def _report(self) -> Iterator[LockUpdate]:
        tally, (start, first_bit) = self._unreported, self._place
        if tally.samples or tally.bits:
            self._unreported, self._place = Tally(), (start + tally.samples, first_bit + tally.bits)
            self._due = time.monotonic() + self._interval_s
            yield LockUpdate(
                start,
                tally.samples,
                first_bit,
                tally.bits,
                self._stream.rate_hz,
                tally.lock,
                tally.expected_ber,
            )
