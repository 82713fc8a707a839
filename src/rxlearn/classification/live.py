"""`classify_stream`: from samples as they arrive to their signals as they end."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from rxlearn.captures import ReadOptions, cuts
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
from rxlearn.classification import pipeline
from rxlearn.classification.findings import Finding, Verdict
from rxlearn.classification.following import Follower
from rxlearn.classification.model import Classifier
from rxlearn.classification.renaming import renamed
from rxlearn.classification.results import SignalUpdate, StreamSummary
from rxlearn.errors import RxlearnError
from rxlearn.frontend.finder import SHORTEST_STRETCH
from rxlearn.runtime.windows import WindowClassifier

Event = SignalUpdate | Drop | Note | StreamSummary
_SHORTEST_CUT = 1 << 16  # fewer samples would resolve too little of a signal that begins in them


def classify_stream(
    source: StreamSource | Stream,
    *,
    model: pipeline.Model = None,
    interval_s: float = INTERVAL_S,
    **options: Any,
) -> Generator[Event, None, None]:
    """Find and name the signals in a stream, in bounded memory. The last event is a `StreamSummary`.

    Args:
        source: `"-"` for standard input, a ZeroMQ address, a named pipe, a binary file or an open stream.
        model: A folder that `train` wrote; the shipped model by default.
        interval_s: How often a signal that goes on is reported, by the clock.
        options: The fields of `ReadOptions`, such as `format` and `rate_hz`.

    Raises:
        RxlearnError: At once for a bad option or model; for bad samples, after the signals before them.
    """
    if isinstance(source, Stream) and options:
        raise TypeError("an open stream takes no reading options; give open_stream a ReadOptions")
    check_interval(interval_s)
    stream = source if isinstance(source, Stream) else open_stream(source, ReadOptions(**options))
    return _Listener(stream, *pipeline.choose_models(model), interval_s).events()


def _moved(finding: Finding, samples: int) -> Finding:
    return replace(finding, start=finding.start + samples, stop=finding.stop + samples)


class _Listener:
    def __init__(
        self, stream: Stream, classifier: Classifier, namer: WindowClassifier | None, interval_s: float
    ) -> None:
        self._stream, self._classifier, self._namer, self._crowded = stream, classifier, namer, False
        # Slow and weak signals do not show in a short cut, so the samples before it are heard again with it.
        # No file is cut shorter than this, so one that is piped in is heard as the file itself is.
        self._shortest_heard = pipeline.LONGEST_STRETCH // cuts.SPARE
        self._follower = Follower(
            lambda finding: pipeline.signal_of(finding, stream.rate_hz, stream.frequency_hz),
            pipeline.LONGEST_STRETCH,
            interval_s,
        )

    def events(self) -> Generator[Event, None, None]:
        stream, follower = self._stream, self._follower
        margins = max(self._shortest_heard - _SHORTEST_CUT, 0), 0
        try:
            with closing(stream.batches(pipeline.LONGEST_STRETCH, _SHORTEST_CUT, margins)) as batches:
                for event in batches:
                    if isinstance(event, Batch):
                        yield from self._hear(event)
                    elif isinstance(event, Stall):
                        yield from follower.news(live=True, stalled=True)
                    else:
                        yield event
        except RxlearnError:
            yield from follower.finish()
            raise
        yield from follower.finish()
        samples = stream.position - stream.start
        if samples < SHORTEST_STRETCH and not stream.stopped:
            raise pipeline.too_short(stream.name, samples)
        yield StreamSummary(
            stream.name, samples, stream.dropped, stream.rate_hz, stream.frequency_hz, follower.count
        )

    def _hear(self, batch: Batch) -> Iterator[Event]:
        capture, namer = batch.capture, self._namer
        if len(capture) < SHORTEST_STRETCH:
            return
        new = batch.start - batch.origin
        span = min(max(len(capture) - self._shortest_heard, 0), new), len(capture)
        heard = pipeline.hear(capture, span, self._classifier, with_previews=False, since=new)
        if heard.crowded and not self._crowded:
            self._crowded = True
            yield Note(f"at times {pipeline.CROWDED}; narrow --band")
        findings = [_moved(finding, batch.origin) for finding in heard.findings]
        yield from self._follower.add(findings, (batch.start, batch.stop))
        if namer:

            def name(finding: Finding) -> Verdict | None:
                named = renamed(_moved(finding, -batch.origin), capture, namer)
                return named.verdict if named else None

            self._follower.name(name)
        yield from self._follower.news(batch.live)
