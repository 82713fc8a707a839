import numpy as np
import pytest

from rxlearn.classification.results import Classification, Overview, Preview, Signal

RATE_HZ, TUNING_HZ, SAMPLES = 1e6, 434e6, 1_000_000


@pytest.fixture
def make_signal():
    def make(start=250_000, count=500_000, center=0.125, bandwidth=0.05, **changes):
        frequencies = center + np.linspace(-1, 1, 64) * bandwidth
        symbols = np.exp(0.5j * np.pi * (np.arange(200) + 0.5))
        fields = {
            "symbol_rate": 0.04,
            "snr_db": 18.2,
            "family": "psk",
            "confidence": 0.999,
            "modulation": "qpsk",
            "probabilities": {"qpsk": 0.97, "8psk": 0.029, "fm": 0.001},
            "center_hz": center * RATE_HZ,
            "frequency_hz": TUNING_HZ + center * RATE_HZ,
            "preview": Preview(frequencies, 20 * np.hanning(64), "constellation", symbols, 25.0),
        }
        return Signal(start, count, center, bandwidth, **fields | changes)

    return make


@pytest.fixture
def make_result():
    def make(*signals, **changes):
        density_db = np.random.default_rng(0).normal(-60, 2, (50, 40))
        fields = {
            "file": "a.cf32",
            "samples": SAMPLES,
            "sample_rate_hz": RATE_HZ,
            "frequency_hz": TUNING_HZ,
            "signals": signals,
            "overview": Overview(density_db, np.linspace(0, SAMPLES, 51), np.linspace(-0.5, 0.5, 41)),
        }
        return Classification(**fields | changes)

    return make
