"""What the shipped model says of noise, and of kinds of signal that its simulator never makes.

Run it with `python benchmarks/strangers.py`.
"""

from collections import Counter

import numpy as np

import rxlearn
from rxlearn.dsp.tuning import resample, tone
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.impairments import digitise, unit_power
from rxlearn.synthesis.receivers import draw_passband, receive

LENGTH, COUNT, TRIALS = 1 << 17, 8192, 25


def codes(rng: np.random.Generator) -> np.ndarray:
    """Frank's polyphase radar code, pulsed."""
    steps = np.arange(rng.integers(4, 9))
    pulse = np.exp(2j * np.pi * np.outer(steps, steps) / len(steps)).ravel()
    return np.resize(np.r_[pulse, 0 * pulse, 0 * pulse], COUNT)


def chaos(rng: np.random.Generator) -> np.ndarray:
    """Ikeda's map."""
    values = [complex(rng.uniform(0, 0.5), 0)]
    for _ in range(COUNT - 1):
        values.append(1 + 0.9 * values[-1] * np.exp(1j * (0.4 - 6 / (1 + abs(values[-1]) ** 2))))
    return np.array(values) - np.mean(values)


def wavelets(rng: np.random.Generator) -> np.ndarray:
    """Gaussian blips scattered over time and frequency."""
    time, places = np.arange(COUNT), rng.uniform(0, COUNT, (300, 1))
    return np.exp(-(((time - places) / 8) ** 2) + 2j * np.pi * rng.uniform(-0.4, 0.4, (300, 1)) * time).sum(0)


def ramps(rng: np.random.Generator) -> np.ndarray:
    """Sawtooth waves of unrelated periods on I and Q."""
    time = np.arange(COUNT)
    return (time / rng.uniform(5, 30) % 1 - 0.5) + 1j * (time / rng.uniform(5, 30) % 1 - 0.5)


def product_noise(rng: np.random.Generator) -> np.ndarray:
    """Three noises multiplied: white, but far from Gaussian."""
    return noise(rng, 3, COUNT).prod(axis=0)


def heard(kind, rng: np.random.Generator) -> str:
    samples = noise(rng, LENGTH)
    wave = unit_power(resample(kind(rng).astype(np.complex64), rng.uniform(6, 12)))
    samples[8000 : 8000 + len(wave)] += wave * tone(rng.uniform(-0.3, 0.3), len(wave)) * rng.uniform(2, 8)
    signals = rxlearn.classify(samples).signals
    return max(signals, key=lambda each: each.count * each.bandwidth).family if signals else "nothing"


def named_in(samples: np.ndarray) -> bool:
    return any(each.family not in ("carrier", "unknown") for each in rxlearn.classify(samples).signals)


def main() -> None:
    rng = np.random.default_rng(1)
    white = sum(bool(rxlearn.classify(digitise(noise(rng, LENGTH), 40, 8)).signals) for _ in range(200))
    print(f"white noise in 8 bits: anything at all in {white} of 200 captures")
    empty = (receive(noise(rng, LENGTH), draw_passband(False, rng), False, rng)[0] for _ in range(200))
    print(
        f"noise through faulty receivers: a modulation named in {sum(map(named_in, empty))} of 200 captures"
    )
    total = Counter[str]()
    for kind in (codes, chaos, wavelets, ramps, product_noise):
        answers = Counter(heard(kind, rng) for _ in range(TRIALS))
        total += answers
        print(f"{kind.__name__}: {dict(answers.most_common())}")
    print(
        f"untaught signals: unknown {total['unknown']}, not reported {total['nothing']}, of {total.total()}"
    )


if __name__ == "__main__":
    main()
