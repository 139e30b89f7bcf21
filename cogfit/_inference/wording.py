"""Phrases that several summaries use."""

import pandas as pd

from cogfit._data.labels import list_labels


def probability(value: float) -> str:
    return "over 0.999" if value > 0.999 else f"{value:.3f}"


def counted(number: int, noun: str = "participant") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def left_out_note(subjects: pd.Index, lacking: str = "no fit") -> list[str]:
    if not len(subjects):
        return []
    return [
        f"Left out of the group's results, with {lacking} under some model: "
        f"{counted(len(subjects))} ({list_labels(subjects.tolist())})."
    ]
