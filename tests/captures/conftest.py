import json

import numpy as np
import pytest


@pytest.fixture
def iq():
    """Complex noise that stays inside full scale."""
    return np.random.default_rng(0).uniform(-0.9, 0.9, 6000).astype(np.float32).view(np.complex64)


@pytest.fixture
def pair(tmp_path):
    """Writes a SigMF pair from bytes and `core:` fields, and returns the metadata's path."""

    def write(data, captures=(), annotations=(), name="rec", **fields):
        def core(entry):
            return {key if ":" in key else f"core:{key}": value for key, value in entry.items()}

        metadata = {
            "global": core({"datatype": "cf32_le", "version": "1.2.0", **fields}),
            "captures": [core(entry) for entry in captures],
            "annotations": [core(entry) for entry in annotations],
        }
        (tmp_path / fields.get("dataset", f"{name}.sigmf-data")).write_bytes(bytes(data))
        (tmp_path / f"{name}.sigmf-meta").write_text(json.dumps(metadata))
        return tmp_path / f"{name}.sigmf-meta"

    return write
