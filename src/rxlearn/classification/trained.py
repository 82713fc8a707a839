"""What `train` returns and records."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rxlearn.datasets import Split
from rxlearn.store import ModelCard


def data_facts(
    path: Path, fingerprint: str, test_share: float, split: Split, witnesses: list[str]
) -> dict[str, Any]:
    """What a card keeps of the training data, from which `evaluate` knows them again."""
    return {
        "name": path.name,
        "fingerprint": fingerprint,
        "test_share": test_share,
        "sizes": {part: len(rows) for part, rows in vars(split).items()},
        "witnesses": " ".join(witnesses),
    }


@dataclass(frozen=True)
class Trained:
    """The model in `folder`. `resumed_from` is the step of the checkpoint that the run took up, or 0."""

    folder: Path
    card: ModelCard
    resumed_from: int = 0
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The result as `train --json` prints it."""
        card = self.card
        return {
            "output": str(self.folder),
            "method": card.architecture,
            "classes": list(card.classes),
            **card.recipe["data"]["sizes"],
            **{name: value for name, value in card.recipe.items() if name != "data"},
            **card.scores,
            "seed": card.seed,
            "resumed_from": self.resumed_from,
            "notes": list(self.notes),
        }
