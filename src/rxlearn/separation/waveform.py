"""The receiver around any method that estimates the wanted waveform under the aligned convention."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import averaged, delaying, samples_of, spectrum_of
from rxlearn.dsp.decisions import log_likelihoods
from rxlearn.dsp.tuning import phasor, resample
from rxlearn.errors import RxlearnError
from rxlearn.frontend.link import Link
from rxlearn.separation.block import Block
from rxlearn.separation.linear import LinearSeparator
from rxlearn.separation.plan import Plan
from rxlearn.separation.separator import Reception
from rxlearn.separation.wanted import WantedSignal, waveform

Estimator = Callable[[Samples, WantedSignal, int], Samples]
"""From a mixture, its wanted signal and the place of its first sample, to the wanted waveform."""


@dataclass(frozen=True, eq=False)
class WaveformSeparator:
    """Matched-filters what `estimate` gives, and calibrates the result by `plan`.

    A capture that is not aligned is made so, with the lock of the linear MMSE filter for `spectrum`. Above
    the plan's levels that filter also answers, since no network has seen so little interference.
    """

    name: str
    estimate: Estimator
    spectrum: Reals
    plan: Plan | None = None
    only_for: WantedSignal | None = None

    def receive(self, samples: Samples, signal: WantedSignal, start: int | None) -> Reception | None:
        if self.only_for and not _alike(signal, self.only_for):
            raise RxlearnError(
                f"this {self.name} was trained for {self.only_for}, not {signal}; learn one for that signal"
            )
        linear = LinearSeparator(self.spectrum).receive(samples, signal, start)
        if linear is None or (self.plan and linear.sinr_db > self.plan.steps[-1].sinr_db):
            return linear
        own = slice(None)
        if start is None:
            samples, start = _realigned(samples, signal, linear.link), 0
            own = slice(1, 1 + len(linear.link.times))
        seen = Block(self.estimate(samples, signal, start), signal, start, None).matched()
        logs = log_likelihoods(seen, signal.points)[:, own]
        if self.plan:
            logs = self.plan.nearest(linear.sinr_db).calibration.apply(logs)
        return replace(linear, logs=logs, seen=lambda: seen.mean[own], route=(self.name,))


def _alike(one: WantedSignal, other: WantedSignal) -> bool:
    ours, theirs = ([each.sps, each.rolloff, each.offset] for each in (one, other))
    return one.modulation == other.modulation and np.allclose(ours, theirs, rtol=1e-4, atol=1e-6)


def _realigned(samples: Samples, signal: WantedSignal, link: Link) -> Samples:
    """`samples` at the timing, phase and gain that make symbol k of `link` the aligned symbol k + 1."""
    # Any symbols show the gain, once they have been sent both ways.
    probe = np.random.default_rng(0).choice(signal.points, link.gains.shape)
    ideal = signal.transmit(np.pad(probe, ((1, 1), (0, 0))))
    delay, count = 1.5 * link.period - link.times[0], len(ideal)
    room = fft.next_fast_len(len(samples) + round(8 * signal.period))

    def retimed(series: Samples) -> Samples:
        late = samples_of(spectrum_of(np.pad(series, (0, room - len(series)))) * delaying(delay, room))
        return np.pad(resample(late, signal.period / link.period), (0, count))[:count]

    gain = averaged(retimed(waveform(link, probe)) * ideal.conj(), round(signal.period))
    size = np.quantile(np.abs(link.gains), 0.9) / np.sqrt(1 if signal.is_ofdm else signal.sps)
    return np.asarray(retimed(samples) * phasor(-np.angle(gain)) / np.float32(size))
