"""Trial lists and score files. Each name is kept once, and a trial is two numbers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from farfield.corpora.tables import Table
from farfield.errors import FarfieldError, listed
from farfield.files import quoted, replacing
from farfield.types import Flags, Index, PathLike, Real

MAX_TRIALS = 200_000_000
LABELS = dict.fromkeys(["target", "tgt", "1", "true", "same"], True) | dict.fromkeys(
    ["nontarget", "non-target", "imp", "impostor", "0", "false", "different"], False
)


@dataclass(frozen=True, eq=False)
class Trials:
    """Trial i sets `enrolments[rows[i]]` against `tests[columns[i]]`.

    Attributes:
        targets: Whether both are one speaker. None if the list has no labels.
    """

    enrolments: list[str]
    tests: list[str]
    rows: Index
    columns: Index
    targets: Flags | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def speakers(self) -> Index:
        """The claimed speaker of each trial, as a number. Target trials tell who is who."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        size = len(self.enrolments) + len(self.tests)
        ends = self.rows[self.targets], self.columns[self.targets] + len(self.enrolments)
        links = coo_array((np.ones(len(ends[0]), bool), ends), (size, size))
        people = connected_components(links, directed=False)[1][: len(self.enrolments)]
        return np.unique(people, return_inverse=True)[1].astype(np.int32)[self.rows]


def _numbering(names: Sequence[str] = ()) -> defaultdict[str, int]:
    """A mapping that gives each new name the next number."""
    return defaultdict(count(len(names)).__next__, zip(names, count()))


def _numbers(column: Sequence[str], numbering: defaultdict[str, int]) -> Index:
    return np.fromiter(map(numbering.__getitem__, column), np.int32, len(column))


def _trial_columns(table: Table) -> tuple[int, int, int | None]:
    if "enrolment" in table.roles:
        return table.roles["enrolment"], table.roles["test"], table.roles.get("label")
    if table.width == 2:
        return 0, 1, None
    if table.width != 3:
        raise table.fault(lambda row: True, "'enrolment test label' or 'enrolment test'")
    first, _, last = ([cell.lower() for cell in column] for column in next(table.blocks()))
    leads, ends = (sum(cell in LABELS for cell in column) for column in (first, last))
    if leads == ends == len(first) and set(last) <= {"0", "1"}:
        raise FarfieldError(
            f"{table.path}: both the first and the last column could be the labels; "
            "add a header such as 'enrolment test label'"
        )
    return (1, 2, 0) if leads > ends else (0, 1, 2)


def read_trials(path: PathLike) -> Trials:
    """Kaldi's, VoxCeleb's, NIST's or MultiSV's form, or two columns without labels."""
    table = Table.open(path)
    if not any(table.blocks()):
        raise FarfieldError(f"{path}: the list has a header but no trials")
    enrolment, test, label = _trial_columns(table)
    enrolments, tests, labels = _numbering(), _numbering(), _numbering()
    rows, columns, kinds, total = [], [], [], 0
    for block in table.blocks():
        rows.append(_numbers(block[enrolment], enrolments))
        columns.append(_numbers(block[test], tests))
        if label is not None:
            kinds.append(_numbers(block[label], labels))
            if any(word.lower() not in LABELS for word in labels):
                raise table.fault(
                    lambda row: row[label].lower() not in LABELS, "the label target or nontarget"
                )
        if (total := total + len(rows[-1])) > MAX_TRIALS:
            raise FarfieldError(f"{path}: more than the limit of {MAX_TRIALS:,} trials")
    meanings = np.array([LABELS[word.lower()] for word in labels])
    targets = meanings[np.concatenate(kinds)] if kinds else None
    return Trials(
        list(enrolments), list(tests), np.concatenate(rows), np.concatenate(columns), targets
    )


def _is_score(cell: str) -> bool:
    try:
        return bool(np.isfinite(float(cell.replace(",", "."))))
    except ValueError:
        return False


def read_scores(path: PathLike, trials: Trials) -> Real:
    """(trials,) scores from lines of `enrolment test score`, in any order."""
    table = Table.open(path)
    if table.width != 3 and "score" not in table.roles:
        raise FarfieldError(f"{path}: expected lines of 'enrolment test score'")
    roles = {"enrolment": 0, "test": 1, "score": 2} | table.roles
    enrolments, tests = _numbering(trials.enrolments), _numbering(trials.tests)
    keys, values = [np.zeros(0, np.int64)], [np.zeros(0)]
    for block in table.blocks():
        cells = block[roles["score"]]
        if table.separator in (";", "\t"):
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            values.append(np.fromiter(map(float, cells), float, len(cells)))
            if not np.isfinite(values[-1]).all():
                raise ValueError
        except ValueError:
            raise table.fault(
                lambda row: len(row) != table.width or not _is_score(row[roles["score"]]), "a score"
            ) from None
        rows = _numbers(block[roles["enrolment"]], enrolments)
        keys.append(_pair_keys(rows, _numbers(block[roles["test"]], tests)))
    given, scores = np.concatenate(keys), np.concatenate(values)
    del keys, values
    wanted = _pair_keys(trials.rows, trials.columns)
    if np.array_equal(given, wanted):
        return scores

    def named(keys: Index) -> str:
        left, right = list(enrolments), list(tests)
        return listed(f"'{left[key >> 32]} {right[key & 0xFFFFFFFF]}'" for key in keys[:5])

    order = np.argsort(given)
    given, scores = given[order], scores[order]
    if len(clashes := given[1:][(np.diff(given) == 0) & (np.diff(scores) != 0)]):
        raise FarfieldError(f"{path} gives two different scores for {named(clashes)}")
    places = np.searchsorted(given, wanted)
    if len(missing := wanted[np.append(given, -1)[places] != wanted]):
        raise FarfieldError(f"{path} has no score for {len(missing)} trials: {named(missing)}")
    return scores[places]


def _pair_keys(rows: Index, columns: Index) -> Index:
    return rows.astype(np.int64) << 32 | columns


def write_scores(path: PathLike, trials: Trials, scores: Real) -> None:
    """Lines of `enrolment test score`. A name with spaces stands in double quotes."""
    enrolments = np.array([quoted(name) for name in trials.enrolments], object)
    tests = np.array([quoted(name) for name in trials.tests], object)
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        for start in range(0, len(trials), 1 << 14):
            part = slice(start, start + (1 << 14))
            cells = enrolments[trials.rows[part]], tests[trials.columns[part]], scores[part]
            file.write("%s %s %.6f\n" * len(cells[0]) % tuple(np.column_stack(cells).flat))


def read_conditions(path: PathLike, trials: Trials) -> dict[str, str]:
    """Each test's condition, from lines of `test condition`."""
    table = Table.open(path)
    if table.width != 2 and "condition" not in table.roles:
        raise table.fault(lambda row: True, "'test condition'")
    roles = {"test": 0, "condition": 1} | table.roles
    pairs = (zip(block[roles["test"]], block[roles["condition"]]) for block in table.blocks())
    found = {test: condition for each in pairs for test, condition in each}
    if missing := [name for name in trials.tests if name not in found]:
        raise FarfieldError(
            f"{path} has no condition for {len(missing)} tests: {listed(missing[:5])}"
        )
    return found
