"""Finding the symbol rate, the constellation and the pulse of a single-carrier interferer."""

from dataclasses import replace

import numpy as np
from scipy import fft

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.bands import Band, averaged, read_spectrum, signed_bins, spectrum_of, to_cells
from rxlearn.dsp.constellations import constellation
from rxlearn.frontend.clock import CONVINCING, line_between
from rxlearn.priors.keyed import Keyed

_MODULATIONS = ("bpsk", "qpsk", "8psk", "16qam")
_FRAME = 64
_STEPS = 129
_BLOCK_SYMBOLS = 4096
_MOST_UNEXPLAINED = 0.15


def fit_keyed(samples: Samples, band: Band) -> Keyed | None:
    """The model of the band's `samples`, or None if they are not PSK or QAM."""
    density = fft.ifftshift(spectra.density(samples, 256))
    excess = np.maximum(density - np.quantile(density, 0.1), 0) + 1e-30
    width = float(excess.sum() ** 2 / (excess @ excess)) / len(excess)
    line = line_between(spectra.power(samples[: 2**18]), width / 2.5, min(1.3 * width, 0.45))
    if line.prominence < CONVINCING or not 0 < line.frequency <= 0.45:
        return None
    sps, reach = 1 / line.frequency, min(1.49, 0.41 / line.frequency)
    offset = float(excess @ signed_bins(256) / 256 / excess.sum())
    response = np.sqrt(read_spectrum(excess, offset + np.linspace(-reach, reach, _STEPS) / sps))
    size = spectra.power_of_two(min(2 * _BLOCK_SYMBOLS * sps, len(samples)))
    starts = np.linspace(0, len(samples) - size, min(len(samples) // size, 16)).astype(int)
    blocks = [spectrum_of(samples[start : start + size]) for start in starts]
    fits = []
    for name in _MODULATIONS:
        floor = np.full(_FRAME, 0.03, np.float32)
        prior = _scaled(Keyed(band, constellation(name), sps, offset, reach, response + 0j, floor))
        for count in (1, 2, 2):
            prior, unexplained = _improved(prior, blocks[len(blocks) // 2 - 1 :][:count])
        fits.append((prior, unexplained))
    # A larger constellation explains a smaller one about as well, so the first good fit wins.
    least = min(unexplained for _, unexplained in fits)
    prior = next(prior for prior, unexplained in fits if unexplained <= 1.5 * least)
    prior = _trimmed(_improved(prior, blocks)[0])
    prior, least = _improved(prior, blocks)
    return prior if least < _MOST_UNEXPLAINED else None


def _scaled(prior: Keyed) -> Keyed:
    energy = spectra.power(prior.response).sum() * 2 * prior.reach / (_STEPS - 1)
    return replace(prior, response=(prior.response / np.sqrt(energy)).astype(np.complex64))


def _trimmed(prior: Keyed) -> Keyed:
    """Without the empty ends of its spectrum, which only cost time."""
    grid = np.linspace(-prior.reach, prior.reach, _STEPS)
    strong = spectra.power(prior.response) > 1e-3
    reach = min(max(float(np.abs(grid[strong]).max()) + 0.05, 0.55), prior.reach)
    response = np.interp(grid * reach / prior.reach, grid, prior.response)
    return _scaled(replace(prior, reach=reach, response=response))


def _improved(prior: Keyed, blocks: list[Samples]) -> tuple[Keyed, float]:
    """Decide the symbols, then fit the pulse to them. Also returns the share of the power left over."""
    matches, energies, floors, carriers = np.zeros(_STEPS, complex), np.full(_STEPS, 1e-30), [], []
    for block in blocks:
        tracker = prior.track(np.zeros(_FRAME, np.float32), len(block))
        for _ in range(3):
            tracker.clean(block, np.zeros(2 * len(block) // _FRAME, np.float32))
        if (detector := tracker.detector) is None:
            continue
        link, rest = tracker.link, block.copy()
        bins, sent = link.band.bins(len(block)), link.impulses(detector.decided.mean) * np.sqrt(prior.sps)
        places = (signed_bins(len(bins)) * prior.sps / len(block) / prior.reach + 1) * (_STEPS - 1) / 2
        inside = (places >= 0) & (places <= _STEPS - 1)
        steps = np.rint(places[inside]).astype(int)
        np.add.at(matches, steps, (block[bins] * sent.conj())[inside])
        np.add.at(energies, steps, spectra.power(sent)[inside])
        rest[bins] -= link.modulate(detector.decided.mean)
        cells = spectra.power(to_cells(fft.ifft(rest, norm="ortho"), _FRAME))
        floors.append(np.median(cells, axis=0) / np.log(2) / spectra.power(link.gains).mean())
        carriers.append(link.carrier)
    if 2 * len(floors) < len(blocks) or not floors:
        return prior, 1.0
    floor = averaged(np.median(floors, axis=0) + 1e-6, 1).astype(np.float32)
    offset = float(np.median(carriers))
    grid = np.linspace(-prior.reach, prior.reach, _STEPS)
    response = np.interp(grid + (offset - link.band.center) * prior.sps, grid, matches / energies)
    unexplained = float(
        np.average(read_spectrum(floor, offset + grid / prior.sps), weights=np.abs(response) ** 2)
    )
    return _scaled(replace(prior, offset=offset, response=response, floor=floor)), unexplained
