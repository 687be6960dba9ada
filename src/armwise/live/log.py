"""The events as tables: the log, with a row per assignment, and the trail, with one per event."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from armwise.kernels.arrays import Floats, Integers
from armwise.live.sealed import design_in, unsealed
from armwise.models.covariates import Covariate
from armwise.models.outcome import Outcome
from armwise.models.study import Observations, Study
from armwise.storage.errors import DamageError
from armwise.storage.events import Event
from armwise.storage.store import Store

if TYPE_CHECKING:
    import pandas as pd

FIT_COLUMN = "model fit"  # with a space, so that no covariate can have this name
_ROWS_PER_CHUNK = 10_000
_NEVER = np.iinfo(np.int64).min  # NumPy's "not a time"


@dataclass(frozen=True)
class Log:
    """One entry per assignment, with each outcome as it last stood."""

    study: Study
    participants: list[str]
    rows: Observations
    probabilities: Floats
    assigned_at: Integers
    recorded_at: Integers
    fits: list[str] | None  # for a study that has fitted a model: the last fit at each assignment

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        study, rows = self.study, self.rows
        columns: dict[str, Any] = {
            "sequence": np.arange(1, len(rows) + 1),
            "participant": pd.array(self.participants, dtype="str"),
            "assigned_at": _times(self.assigned_at),
            "arm": _names(study.arms, rows.arm),
            **{f"p_{arm}": p for arm, p in zip(study.arms, self.probabilities.T, strict=True)},
            "outcome": rows.outcome,
            "recorded_at": _times(self.recorded_at),
        }
        for (name, one), codes in zip(study.covariates.items(), rows.covariates.T, strict=True):
            columns[name] = _names(one.levels, codes) if one.levels else codes
        return pd.DataFrame(columns | ({FIT_COLUMN: self.fits} if self.fits else {}))


def read_log(store: Store, study: Study, last: int) -> Log:
    """The log as it stood after this event."""
    try:
        return _fold(study, store.events(1, last))
    except (LookupError, TypeError, ValueError):
        raise DamageError(store.name, "some events have been changed or removed") from None


def stored_study(store: Store) -> tuple[Study, int]:
    """The study's frame and last event. No policy is built, so no missing model can hold it up."""
    progress = unsealed(store, *store.progress())
    tables = design_in(store, *progress["design"]).details["design"]
    covariates = {name: Covariate(**table) for name, table in tables["covariates"].items()}
    outcome = Outcome(**tables["outcome"])
    study = Study(tuple(tables["arms"]), outcome, tables["participants"], covariates=covariates)
    return study, progress["events"]


def trail(store: Store, study: Study, last: int) -> "pd.DataFrame":
    import pandas as pd

    events = pd.DataFrame(store.events(1, last), columns=list(Event._fields))
    events = events.assign(
        at=_times(events["at"].to_numpy(np.int64)),
        arm=events["arm"].map(dict(enumerate(study.arms))),
        sequence=events["sequence"].astype("Int64"),
        outcome=events["outcome"].astype(float),
    )
    order = "number at kind sequence participant arm probabilities outcome detail hash"
    return events[order.split()].rename(columns={"number": "event"})


def csv_chunks(frame: "pd.DataFrame", study: Study) -> Iterator[str]:
    """A log or trail as CSV, with times in ISO 8601 and codes as whole numbers."""
    from armwise.records.writing import csv_text

    for start in range(0, max(len(frame), 1), _ROWS_PER_CHUNK):
        rows = frame.iloc[start : start + _ROWS_PER_CHUNK]
        yield csv_text(_as_written(rows, study), header=start == 0)


def _as_written(frame: "pd.DataFrame", study: Study) -> "pd.DataFrame":
    written = frame.astype({"outcome": "Int64"} if study.outcome.categories else {})
    for name in frame.select_dtypes("datetimetz"):
        times = frame[name].dt.tz_localize(None).to_numpy()
        texts = np.datetime_as_string(times, unit="us", timezone="UTC")
        written[name] = np.where(np.isnat(times), "", texts)
    return written


def _fold(study: Study, events: Iterable[Event]) -> Log:
    assignments: list[Event] = []
    latest: dict[int, Event] = {}
    fits: list[str] = []
    fit, good = "none yet", "none yet"
    for event in events:
        if event.kind == "assignment":
            assignments.append(event)
            fits.append(fit)
            if event.sequence != len(assignments):
                raise LookupError
        elif event.sequence is not None:
            latest[event.sequence - 1] = event
        elif event.kind == "fit" and event.details["problems"]:
            fit = f"{good}; the fit in event {event.number} failed its diagnostics"
        elif event.kind == "fit":
            fit = good = f"event {event.number}"
        elif event.kind == "design" and event.details["new_model"]:
            fit = good = "none yet"

    count = len(assignments)
    known = {row: event for row, event in latest.items() if event.outcome is not None}
    outcome, recorded_at = np.full(count, np.nan), np.full(count, _NEVER)
    outcome[list(known)] = [event.outcome for event in known.values()]
    recorded_at[list(known)] = [event.at for event in known.values()]
    covariates = [event.details["covariates"] for event in assignments if event.detail]
    rows = Observations(
        np.array([range(len(study.arms))[event.arm or 0] for event in assignments], np.int64),
        outcome,
        np.array(covariates, dtype=np.float64).reshape(count, len(study.covariates)),
    )
    vectors = [json.loads(str(event.probabilities)) for event in assignments]
    return Log(
        study,
        [str(event.participant) for event in assignments],
        rows,
        np.array(vectors, dtype=np.float64).reshape(count, len(study.arms)),
        np.array([event.at for event in assignments], dtype=np.int64),
        recorded_at,
        fits if set(fits) - {"none yet"} else None,
    )


def _times(microseconds: Integers) -> Any:
    import pandas as pd

    return pd.DatetimeIndex(microseconds.view("datetime64[us]"), tz="UTC")


def _names(names: Sequence[str], positions: Floats | Integers) -> Any:
    import pandas as pd

    return pd.array(np.array(names, dtype=object)[positions.astype(np.int64)], dtype="str")
