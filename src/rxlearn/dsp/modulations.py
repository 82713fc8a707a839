"""The names of the modulations and the families they belong to."""

FAMILIES: dict[str, tuple[str, ...]] = {
    "ask": ("ook", "4ask"),
    "fsk": ("2fsk", "msk", "4fsk", "8fsk"),
    "psk": ("bpsk", "qpsk", "oqpsk", "pi4dqpsk", "8psk"),
    "qam": ("16qam", "32qam", "64qam", "256qam", "16apsk", "32apsk"),
    **{name: (name,) for name in ("ofdm", "chirp", "am", "ssb", "fm", "carrier", "unknown")},
}
FAMILY_OF = {modulation: family for family, members in FAMILIES.items() for modulation in members}
MODULATIONS = tuple(FAMILY_OF)
