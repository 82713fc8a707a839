"""Blind recovery of PSK and QAM symbols, good enough to tell constellations apart."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from rxlearn.dsp import pulses, spectra
from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.runs import dilated, smooth, smooth_complex
from rxlearn.dsp.tuning import phasor, tone
from rxlearn.frontend.baseband import OVERSAMPLING

_GRID = 6  # samples a symbol between which the instants are interpolated
_TAPS = 11
_MOST_SYMBOLS = 6000


def _matched(samples: Samples, rate: float) -> tuple[Samples, float]:
    """Filtered for the roll-off that the bandwidth implies, near _GRID samples a symbol; and the rate."""
    size = fft.next_fast_len(len(samples))
    count = fft.next_fast_len(int(size * rate * _GRID))
    rolloff = float(np.clip((1 / (OVERSAMPLING * rate) - 0.93) / 0.69, 0.15, 1))
    bins = np.arange(-int(size * rate), int(size * rate))
    spectrum = np.zeros(count, np.complex64)
    response = np.sqrt(pulses.raised_cosine(bins / (size * rate), rolloff))
    spectrum[bins] = fft.fft(samples, size)[bins] * response
    return fft.ifft(spectrum), rate * size / count


def _timed(wave: Samples, rate: float) -> Samples:
    """Two samples a symbol, the even ones on the symbols, by Oerder and Meyr's square-law timing."""
    block = 8 * _GRID
    blocks = len(wave) // block
    beat = (spectra.power(wave) * tone(-rate, len(wave)))[: blocks * block].reshape(blocks, block).sum(axis=1)
    offset = np.unwrap(np.angle(smooth_complex(smooth_complex(beat, 100), 50))) / (2 * np.pi)
    times = (np.arange(blocks) + 0.5) * block
    ticks = np.arange(4, 2 * int(len(wave) * rate) - 4) / 2
    instants = np.interp(
        ticks,
        np.arange(len(wave)) * rate + np.interp(np.arange(len(wave)), times, offset),
        np.arange(len(wave)),
    )
    whole = np.clip(np.rint(instants).astype(int), 1, len(wave) - 2)
    part = (instants - whole).astype(np.float32)
    before, at, after = wave[whole - 1], wave[whole], wave[whole + 1]
    return np.asarray(at + part / 2 * (after - before + part * (after - 2 * at + before)))


def _unit(symbols: Samples) -> Samples:
    return np.asarray(symbols / (np.sqrt(spectra.power(symbols).mean()) + 1e-30))


def _equalised(halves: Samples) -> Samples:
    """One sample a symbol after Shalvi and Weinstein's blind equaliser, if that makes them more regular."""
    windows = np.ascontiguousarray(sliding_window_view(_unit(halves), _TAPS)[1::2])
    plain = symbols = _unit(windows[:, _TAPS // 2])
    if len(plain) < 250:
        return plain
    adjoint = windows.conj().T
    solver = np.linalg.inv(adjoint @ windows + 1e-3 * len(windows) * np.eye(_TAPS, dtype=np.float32))
    still = derotated(plain, 2, 60)
    if abs(np.mean(still**2)) > 0.5:  # BPSK, which a blind equaliser would spread around the circle
        decisions = 1j * np.sign(still.imag) * phasor(np.angle(plain * still.conj()))
        return _unit(windows @ (solver @ (adjoint @ decisions)))
    for _ in range(4):
        symbols = _unit(windows @ (solver @ (adjoint @ (symbols * (2 - spectra.power(symbols))))))
    # Fitting the taps lowers the kurtosis a little even when there is nothing to mend.
    return symbols if spectra.kurtosis(symbols) < spectra.kurtosis(plain) - 8 / len(plain) else plain


def derotated(symbols: Samples, order: int, memory: int) -> Samples:
    """`symbols` held still by the tone in their `order`-th power, tracked over `memory` symbols."""
    raised = symbols**order if order <= 4 else np.abs(symbols) ** 2 * phasor(order * np.angle(symbols))
    size = fft.next_fast_len(4 * len(symbols))
    offset = float(fft.fftfreq(size)[np.argmax(spectra.power(fft.fft(raised, size)))])
    track = np.unwrap(np.angle(smooth_complex(raised * tone(-offset, len(symbols)), memory)))
    return np.asarray(symbols * tone(-offset / order, len(symbols)) * phasor((np.pi - track) / order))


def recover_symbols(samples: Samples, rate: float) -> Samples:
    """Symbols at unit power, still spinning with the carrier; none if there are too few to time."""
    samples = samples[: int(_MOST_SYMBOLS / rate)]
    if len(samples) * rate < 32:
        return np.empty(0, np.complex64)
    symbols = _equalised(_timed(*_matched(samples, rate)))
    symbols = symbols[~dilated(smooth(spectra.power(symbols), 12) < 0.1, 6)]  # silence holds no symbols
    return _unit(symbols / np.sqrt(smooth(spectra.power(symbols), 1500) + 1e-12))


def constellation_of(samples: Samples, rate: float, modulation: str) -> Samples:
    """Symbols held still for drawing, now that the modulation is known."""
    if modulation == "oqpsk":
        # With the carrier held still, Q can be moved back into step with I.
        samples = derotated(samples, 4, int(300 / rate))
        delay = np.arange(len(samples)) + 0.5 / rate
        samples = samples.real + 1j * np.interp(delay, np.arange(len(samples)), samples.imag)
    symbols = recover_symbols(samples, rate)
    if not len(symbols):
        return symbols
    order = {"bpsk": 2, "8psk": 8, "pi4dqpsk": 8, "16apsk": 12, "32apsk": 16}.get(modulation, 4)
    still = derotated(symbols, order, 100 if modulation.endswith("psk") and order < 12 else 700)
    return still * np.complex64(1j if order == 2 else 1)
