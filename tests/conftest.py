"""Planted signals and interferers."""

import functools

import numpy as np
import pytest

import rxlearn
from rxlearn.dsp.tuning import resample
from rxlearn.synthesis.analog import Fm, Programme
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.emitters import emit
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.synthesis.ofdm import Ofdm


class Air:
    """Unit white noise to which known signals are added."""

    def __init__(self, length=1 << 17, seed=0):
        self.rng = np.random.default_rng(seed)
        self.samples = noise(self.rng, length)

    def add(self, transmitter, center=0.2, width=0.05, level_db=20, bursts=((20_000, 100_000),)):
        """`level_db` is the SNR in `width`. Returns the truth about the signal."""
        return emit(self.samples, "planted", list(bursts), center, width, level_db, self.rng, transmitter)


@pytest.fixture
def make_air():
    return Air


@pytest.fixture
def air():
    return Air()


INTERFERERS = {
    "gmsk": Fsk(2, 1 / 8, 0.5, "gaussian", 0.3),
    "qpsk": Linear("qpsk", 1 / 10),
    "ofdm": Ofdm(64, 52, 16, 1.0, pilot_spacing=14),
    "fm": Fm(Programme("music", 1 / 400e3), 5e3),
}


def record_interferer(name, count=200_000, seed=0):
    """A simulated interferer of about unit power, 30 dB over its noise."""
    rng = np.random.default_rng(seed)
    samples = INTERFERERS[name].transmit(count, rng)
    samples = samples / np.sqrt(np.mean(np.abs(samples) ** 2))
    return (samples + 10**-1.5 * noise(rng, count)).astype(np.complex64)


@pytest.fixture(scope="session")
def record():
    return functools.cache(record_interferer)


@pytest.fixture(scope="session")
def gmsk_model(record):
    """A small model of the GMSK interferer, for QPSK at 16 samples a symbol."""
    options = rxlearn.ReadOptions(rate_hz=1e6, frequency_hz=100e6)
    return rxlearn.learn(record("gmsk"), rxlearn.WantedSignal(), size="small", options=options)


class Radio:
    """Sends known bits through a channel with known faults, and counts the errors in what comes back."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)

    def send(self, signal, symbols):
        bits = self.rng.integers(2, size=symbols * signal.bits_per_symbol, dtype=np.uint8)
        return bits, signal.modulate(bits)

    def noise(self, count, power):
        return noise(self.rng, count) * np.float32(power**0.5)

    def detune(self, samples, carrier=0.0, ppm=0.0, delay=0.0, phase=1.0):
        """A delay of under a symbol, another clock, and another carrier in cycles a sample."""
        padded = np.pad(samples, (0, 1024))
        late = np.fft.ifft(np.fft.fft(padded) * np.exp(-2j * np.pi * np.fft.fftfreq(len(padded)) * delay))
        heard = resample(late[: len(samples)].astype(np.complex64), 1 + ppm * 1e-6)
        return (heard * np.exp(1j * (phase + 2 * np.pi * carrier * np.arange(len(heard))))).astype(
            np.complex64
        )

    @staticmethod
    def errors(signal, sent, got, any_turn=False):
        """The bit error rate away from the ends. With `any_turn`, for the best turn and shift."""
        step, points = signal.carriers, signal.points
        sent, got = signal.indices(sent), signal.indices(np.asarray(got))
        assert abs(len(sent) - len(got)) <= (2 * step if any_turn else 0)
        inner = np.arange(8 * step, min(len(sent), len(got)) - 8 * step)
        rates = []
        for turn in np.exp(2j * np.pi * np.arange(8) / 8) if any_turn else [1]:
            distances = np.abs(points[:, None] * turn - points)
            if distances.min(axis=1).max() < 1e-3:
                turned = distances.argmin(axis=1)[got]
                shifts = (-step, 0, step) if any_turn else (0,)
                rates += [np.bitwise_count(sent[inner] ^ turned[inner + shift]).mean() for shift in shifts]
        return min(rates) / np.log2(len(points))


@pytest.fixture
def radio():
    return Radio()
