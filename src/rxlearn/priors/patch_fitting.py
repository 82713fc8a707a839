"""Fitting the patch mixture by hard EM."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import sparse

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import Band, delaying, samples_of, spectrum_of
from rxlearn.priors.patches import OVERLAP, Patches, flattened, local_power, outer_products

_DELAYS = 8
_PATCHES_A_COMPONENT = 400
_ROUNDS = 12
_CHUNK = 2048


def fit_patches(samples: Samples, band: Band, size: int, components: int, rng: Generator) -> Patches:
    """A mixture over patches of `size` of the band's `samples`, with at most this many `components`."""
    components = int(np.clip(len(samples) // (2 * size), 2, components))
    patches = _draw(samples, size, components * _PATCHES_A_COMPONENT, rng)
    chunks = np.array_split(patches, 1 + len(patches) // _CHUNK)
    seeds = patches[:components] / (np.linalg.norm(patches[:components], axis=1, keepdims=True) + 1e-9)
    labels = [np.abs(chunk @ seeds.conj().T).argmax(axis=1) for chunk in chunks]
    counts, sums = np.zeros(components), np.zeros((components, size * size))
    for chunk, label in zip(chunks, labels, strict=True):
        _gather(outer_products(chunk), label, counts, sums)
    for _ in range(_ROUNDS):
        covariances = _covariances(counts, sums, size)
        quadratic = flattened(np.linalg.inv(covariances)).T
        constant = (np.linalg.slogdet(covariances)[1] - np.log(counts + 1e-3)).astype(np.float32)
        counts[:], sums[:] = 0, 0
        for chunk in chunks:
            products = outer_products(chunk)
            _gather(products, (products @ quadratic + constant).argmin(axis=1), counts, sums)
    kept = counts >= min(size, np.sort(counts)[-2])
    covariances = _covariances(counts, sums, size)[kept].astype(np.complex64)
    return Patches(band, covariances, ((counts[kept] + 1) / counts.sum()).astype(np.float32))


def _draw(samples: Samples, size: int, count: int, rng: Generator) -> Samples:
    """Patches at unit local power. They start between samples too: a capture's clock may fall anywhere."""
    hop, spectrum = size // OVERLAP, spectrum_of(samples)
    scale = local_power(samples, hop)
    scale = 1 / np.sqrt(scale + np.float32(1e-6) * scale.mean())
    drawn = []
    for delay in np.arange(_DELAYS) / _DELAYS:
        delayed = samples_of(spectrum * delaying(-delay, len(samples)))
        starts = rng.integers(len(samples) - size - hop, size=count // _DELAYS)
        drawn.append(sliding_window_view(delayed, size)[starts] * scale[(starts + size // 2) // hop, None])
    return rng.permutation(np.concatenate(drawn))


def _gather(products: Reals, labels: Integers, counts: Reals, sums: Reals) -> None:
    rows = np.arange(len(labels))
    members = sparse.csr_array((np.ones(len(labels), np.float32), (labels, rows)), (len(counts), len(labels)))
    counts += np.bincount(labels, minlength=len(counts))
    sums += members @ products


def _covariances(counts: Reals, sums: Reals, size: int) -> Samples:
    """Few patches make some eigenvalues far too small, so each is drawn toward its rank's mean."""
    parts = sums.reshape(-1, size, size)
    scatter = (parts * (1 + 1j) + parts.transpose(0, 2, 1) * (1 - 1j)) / 2
    values, vectors = np.linalg.eigh(scatter / (counts[:, None, None] + 1e-9))
    values = np.maximum(values, 1e-5)
    typical = np.exp(np.average(np.log(values), axis=0, weights=counts))
    typical = np.maximum(typical, np.median(typical[: size // 2]))
    values = (values * counts[:, None] + size * typical) / (counts[:, None] + size)
    return np.asarray((vectors * values[:, None]) @ vectors.conj().transpose(0, 2, 1))
