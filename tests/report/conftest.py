from html.parser import HTMLParser

import numpy as np
import pytest

from rxlearn.classification.results import Classification, Overview, Preview, Signal
from rxlearn.report import write_report
from rxlearn.separation import results
from rxlearn.separation.evaluation import Curve, InterferenceEvaluation
from rxlearn.separation.wanted import WantedSignal

RATE_HZ, TUNING_HZ, SAMPLES = 1e6, 434e6, 1_000_000


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append({"tag": tag, **dict(attrs)})

    def handle_data(self, data):
        self.text += data

    @property
    def words(self):
        return " ".join(self.text.split())

    def find(self, name):
        return [tag for tag in self.tags if name in (tag["tag"], *tag.get("class", "").split())]


@pytest.fixture
def page(tmp_path):
    return lambda results: Page(write_report(results, tmp_path / "new" / "report.html"))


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


@pytest.fixture
def make_preview():
    def make(**changes):
        frequencies = np.linspace(-0.5, 0.5, 128)
        symbols = np.exp(0.5j * np.pi * (np.arange(200) + 0.5))
        fields = {
            "heard_db": 50 * np.hanning(128) - 30,
            "cleaned_db": np.where(abs(frequencies) < 0.05, -15.0, -300.0),
            "before": symbols + 30 * np.exp(1j * np.arange(200)),
            "after": symbols,
        }
        return results.Preview(**{"frequencies": frequencies} | fields | changes)

    return make


@pytest.fixture
def make_demodulation(make_preview):
    """Without its arrays, as the command keeps it for the report."""

    def make(locked=True, **changes):
        measured = {
            "bit_count": 125_000,
            "route": ("patches", "polar"),
            "phase": "preamble",
            "preamble_bit": 0,
            "sinr_db": -21.34,
            "expected_ber": 2.5e-4,
            "carrier": 0.0125,
            "sps": 16.0,
            "preview": make_preview(),
        }
        heard = {"preview": make_preview(cleaned_db=None, before=None, after=None)}
        fields = {
            "file": "a.cf32",
            "samples": SAMPLES,
            "sample_rate_hz": RATE_HZ,
            "signal": WantedSignal("qpsk", 16),
            "method": "default",
            "locked": locked,
            "bits": np.zeros(0, np.uint8),
            "llrs": np.zeros(0, np.float32),
            "cleaned": np.zeros(0, np.complex64),
        }
        return results.Demodulation(**fields | (measured if locked else heard) | changes)

    return make


@pytest.fixture
def make_evaluation():
    def make(**changes):
        fields = {
            "recordings": ("later.cf32",),
            "signal": WantedSignal("qpsk", 16),
            "sinr_db": (-6.0, -3.0, 0.0),
            "bits": 10_000,
            "curves": {
                "default": Curve((1e-2, 1e-4, 0.0), (-14.0, -34.0, -100.0), -6.0, -32.67),
                "lmmse": Curve((0.1, 0.02, 0.005), (-4.0, -8.0, -12.0), -1.5, -8.0),
                "matched": Curve((0.4, 0.3, 0.2), (-0.01, -1.0, -3.0), None, -1.34),
            },
        }
        return InterferenceEvaluation(**fields | changes)

    return make
