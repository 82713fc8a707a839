"""The two textbook receivers."""

from dataclasses import dataclass

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.frontend.detector import Detector
from rxlearn.separation.block import Block
from rxlearn.separation.separator import Reception
from rxlearn.separation.wanted import WantedSignal


@dataclass(frozen=True, eq=False)
class LinearSeparator:
    """The linear MMSE filter for an interferer with this `spectrum` (FFT order, any level).

    Without one the interferer is taken as white, which makes it the matched filter.
    """

    spectrum: Reals | None = None

    def receive(self, samples: Samples, signal: WantedSignal, start: int | None) -> Reception | None:
        if self.spectrum is None and start is None:
            # With no recording to learn it from, the receiver's own DC offset must go here.
            samples = samples - samples.mean()
        block = Block(samples, signal, start, self.spectrum)
        locked = (0, block.first_look(None)) if block.aligned else block.lock([None])
        if locked is None:
            return None
        # No decision is fed back. Repeats only let the synchronisation settle.
        for _ in range(1 if block.aligned else 3):
            detector = Detector(block.link, track=not block.aligned)
            detector.update(locked[1].view)
        return block.decided(detector.seen, "matched" if self.spectrum is None else "lmmse")
