"""Keeping a report readable however large its design: what is shown, and saying what is not."""

from collections.abc import Sequence

from armwise.report.page import Part
from armwise.results import Table

MOST_COLUMNS = 8  # of figures, which is what fits a printed page
MOST_ROWS = 600


def fitted(part: Part) -> list[Part]:
    """A wide table as several that repeat its labels, and a long one cut short with a note."""
    if not isinstance(part, Table):
        return [part]
    labels, figures = part.labels, len(part.columns) - part.labels
    starts = range(labels, labels + max(figures, 1), MOST_COLUMNS)
    rows = part.rows[: MOST_ROWS // len(starts)]
    kept = part._replace(rows=rows)
    pieces: list[Part] = [kept.piece(start, start + MOST_COLUMNS) for start in starts]
    if len(rows) < len(part.rows):
        pieces.append(
            f"These are the first {len(rows):,} of {len(part.rows):,} rows. The command's own "
            "output and --json have every result."
        )
    return pieces


def left_out(what: str, shown: int, names: Sequence[str], option: str) -> list[Part]:
    """A note if only the first of these policies or scenarios are shown."""
    if shown >= len(names):
        return []
    return [
        f"This section shows the first {shown:,} of {len(names):,} {what}. To see others, "
        f"simulate them with {option} and the same seed."
    ]
