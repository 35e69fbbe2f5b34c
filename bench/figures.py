"""What the benchmarks that run beside a peer print."""

import statistics
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    label: str
    unit: str


Figures = dict[Figure, float]


def report(title: str, runs: list[Figures]) -> Figures:
    """Prints each figure's median and range, and gives the medians."""
    print(f"\n{title}")
    medians = {}
    for figure in runs[0]:
        values = [run[figure] for run in runs]
        medians[figure] = statistics.median(values)
        spread = f"({min(values):.1f} to {max(values):.1f})"
        print(f"  {figure.label:<40}{medians[figure]:>9.1f} {figure.unit:<7}{spread}")
    return medians


def report_ratios(ours: Figures, theirs: Figures, peer: str = "Slurm") -> None:
    print(f"\nHow many times better Weir does than {peer}")
    for figure in filter(theirs.__contains__, ours):
        ratio = ours[figure] / theirs[figure] if figure.unit.endswith("/s") else theirs[figure] / ours[figure]
        print(f"  {figure.label:<40}{ratio:>9.2f}")


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number
