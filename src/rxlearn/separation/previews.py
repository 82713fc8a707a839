"""What a report plots of one block."""

import numpy as np

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Mask, Samples
from rxlearn.separation.results import Preview
from rxlearn.separation.separator import Reception
from rxlearn.separation.wanted import matched_symbols

_MOST_DOTS = 3000


def preview(heard: Samples, cleaned: Samples, reception: Reception | None, present: Mask) -> Preview:
    """Spectra of `heard` and `cleaned`, and the symbols that are `present` before and after."""
    size = min(1024, spectra.power_of_two(len(heard) / 4))
    scale = np.float32(1 / (np.sqrt(spectra.power(heard).mean(dtype=float)) or 1))
    heard_db, cleaned_db = (
        spectra.decibels(spectra.density(each * scale, size)) for each in (heard, cleaned)
    )
    if reception is None:
        return Preview(spectra.frequencies(size), heard_db)
    both = matched_symbols(reception.link, heard), reception.seen()
    before, after = (each[present][4:-4].ravel()[:_MOST_DOTS] for each in both)
    return Preview(spectra.frequencies(size), heard_db, cleaned_db, before, after)
