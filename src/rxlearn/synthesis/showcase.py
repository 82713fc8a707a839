"""The demo's scene: a second of a busy band, with one signal from each of seven families."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp.arrays import Samples
from rxlearn.synthesis import impairments
from rxlearn.synthesis.analog import Fm, Programme
from rxlearn.synthesis.ask import Ask
from rxlearn.synthesis.chirp import Chirp
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.emitters import emit
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.synthesis.ofdm import Ofdm
from rxlearn.synthesis.payload import Framing
from rxlearn.synthesis.scenes import Scene
from rxlearn.synthesis.transmitters import Transmitter

RATE_HZ, FREQUENCY_HZ = 1e6, 434e6
_LENGTH = 1_000_000
_KHZ, _MS = 1e3 / RATE_HZ, round(RATE_HZ / 1e3)


class _Limited(Programme):
    """Sound through a microphone's limiter, so that quiet syllables fill the channel too."""

    def play(self, count: int, rng: Generator, one_sided: bool = False) -> Samples:
        sound = super().play(count, rng).real
        return np.asarray(np.tanh(0.4 * sound / sound.std()), np.complex64)


# Modulation, transmitter, offset and nominal width in kHz, SNR in dB, then burst starts and length in ms.
_PLAN: tuple[tuple[str, Transmitter, float, float, float, Sequence[int], int], ...] = (
    ("ofdm", Ofdm(128, 96, 16, 192 * _KHZ, "16qam", 12), 350, 144, 17, (430, 600, 770), 130),
    ("qpsk", Linear("qpsk", 50 * _KHZ), 180, 60, 19, (0,), 1000),
    ("fm", Fm(_Limited("speech", _KHZ / 1e3), 17e3), 75, 30, 18, (90,), 800),
    ("2fsk", Fsk(2, 9.6 * _KHZ, 3, "gaussian", 0.7, Framing(0.15)), -55, 40, 20, range(230, 900, 130), 60),
    ("ook", Ask(2, 2 * _KHZ, "pwm", edge=0.3), -145, 8, 24, (60, 200, 340), 100),
    ("chirp", Chirp(125 * _KHZ, 125 * _KHZ / 2048), -270, 125, 8, (500,), 442),
    ("16qam", Linear("16qam", 48 * _KHZ, rolloff=0.25), -395, 54, 25, (50,), 380),
)


def showcase(rng: Generator) -> Scene:
    """The scene at `RATE_HZ`. `rng` decides the noise and what each station sends."""
    samples = noise(rng, _LENGTH)
    emissions = []
    for modulation, transmitter, offset, width, level_db, starts, length in _PLAN:
        bursts = [(start * _MS, (start + length) * _MS) for start in starts]
        emissions.append(
            emit(samples, modulation, bursts, offset * _KHZ, width * _KHZ, level_db, rng, transmitter)
        )
    # A receiver's filter, a slight tilt, its DC offset and its converter.
    frequency = fft.fftfreq(_LENGTH)
    gain = impairments.lowpass_response(frequency, 0.485, 20) * 10 ** (-frequency / 20)
    samples = impairments.add_spur(impairments.apply_response(samples, gain), 0.0, 0.5, 0.7)
    return Scene(impairments.digitise(samples, 64.0, 12), tuple(emissions))
