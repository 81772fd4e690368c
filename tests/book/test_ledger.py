"""The ledger in the conclusion agrees with the checks stored in the chapters, and omits nothing.

A row reads ``| **Statement**<br>what it says | [label](chapter.ipynb#heading): kinds | verdict |``,
with ``<br>`` between links. A link covers its heading's subsections too. Under "Our own results",
the row "The intercept" stands for the checks named "Ours: the intercept".
"""

import copy
import re
from collections import defaultdict
from typing import NamedTuple

import nbformat
import pytest
from mdit_py_plugins.anchors.index import slugify

from dpcr.resources import NOTEBOOKS

LEDGER = "08_conclusion"
MEND = f"in notebooks/{LEDGER}.py, then run make refresh CHAPTERS={LEDGER}"

NUMBERED = {
    "Definition": "3.1 3.2 A.1",
    "Assumption": "4.1 4.2 4.3 5.1",
    "Theorem": "4.4 5.2 5.4",
    "Proposition": "5.3 A.2 A.4 A.5",
    "Lemma": "A.3 A.6 A.7 A.8",
    "Corollary": "4.5 4.7 4.8 4.11",
    "Remark": "4.6 4.9 4.10",
    "Table": "1 2 3",
    "Figure": "1(a) 1(b) 2 3(a) 3(b) 4 5",
}
EQUATIONS = range(1, 135)


class Check(NamedTuple):
    chapter: str
    headings: list[str]  # the anchors of its section and of those that contain it, innermost last
    statement: str
    kind: str
    skipped: bool
    variants: int
    accepted: list[str]


class Link(NamedTuple):
    chapter: str
    heading: str
    kinds: set[str]

    def covers(self, check):
        return check.chapter == self.chapter and self.heading in check.headings


class Row(NamedTuple):
    statement: str
    links: list[Link]


@pytest.fixture(scope="module")
def book():
    """Each chapter's stored cells."""
    stored = sorted(NOTEBOOKS.glob("*.ipynb"))
    return {path.stem: nbformat.read(path, as_version=4).cells for path in stored}


def walk(cells):
    """Each line of prose and each output, with the anchors of the headings above it."""
    headings = []
    for cell in cells:
        if cell.cell_type == "markdown":
            for line in re.sub(r"```.*?```", "", cell.source, flags=re.DOTALL).splitlines():
                if heading := re.fullmatch(r"(#+) (.+)", line):
                    headings = [*headings[: len(heading[1]) - 1], slugify(heading[2])]
                yield headings, line
        for output in cell.get("outputs", []):
            yield headings, output


def checks(book):
    """The stored checks, by statement."""
    found = defaultdict(list)
    for chapter, cells in book.items():
        for headings, item in walk(cells):
            if not isinstance(item, str) and (record := item.get("metadata", {}).get("check")):
                found[record.statement].append(Check(chapter, headings, **record))
    return found


def rows(book):
    for headings, item in walk(book[LEDGER]):
        if "the-ledger" not in headings or not re.match(r"\|(?! Statement |:--)", str(item)):
            continue
        row = re.fullmatch(r"\| \*\*(.+?)\*\*<br>[^|]+ \| ([^|]*) \| [^|]+ \|", item)
        assert row, f"give this row the form that {__file__} describes {MEND}: {item}"
        name = row[1]
        if "our-own-results" in headings:
            name = f"Ours: {name[0].lower()}{name[1:]}"
        links = re.findall(r"\]\((?:(\w+)\.ipynb)?#([\w-]+)\): ([a-z, ]+)", row[2])
        yield Row(name, [Link(to or LEDGER, at, set(kinds.split(", "))) for to, at, kinds in links])


def rows_without_checks(book):
    stored = checks(book)
    for statement, links in rows(book):
        if not links:
            yield f"{statement} links to no check: add a link or remove the row {MEND}"
        for link in links:
            kinds = {check.kind for check in stored[statement] if link.covers(check)}
            if kinds != link.kinds:
                yield (
                    f"{statement} lists {sorted(link.kinds)} under {link.chapter}#{link.heading}, "
                    f"which has {sorted(kinds) or 'no such check'}: correct the row {MEND}"
                )


def checks_without_rows(book):
    listed = dict(rows(book))
    for statement, stored in checks(book).items():
        for check in stored:
            if not any(link.covers(check) for link in listed.get(statement, [])):
                link = f"[label]({check.chapter}.ipynb#{check.headings[-1]}): {check.kind}"
                yield f"{statement} needs a row with the link {link} {MEND}"


def statements_without_one_row(book):
    listed = [row.statement for row in rows(book)]
    numbered = [f"{kind} {number}" for kind in NUMBERED for number in NUMBERED[kind].split()]
    for statement in sorted({*numbered, *listed}):
        if (count := listed.count(statement)) != 1:
            yield f"{statement} has {count} rows: check it in a chapter and list it once {MEND}"


def missing_equations(book):
    """An equation counts if a chapter tags it or names it in prose. The ledger does not count."""
    prose = "\n".join(
        cell.source
        for chapter in book.keys() - {LEDGER}
        for cell in book[chapter]
        if cell.cell_type == "markdown"
    )
    named = re.findall(r"(?:\\tag\{|(?<=\s)\()(\d+)[})]", prose)
    for number in sorted(set(EQUATIONS) - set(map(int, named))):
        yield f"no chapter has equation ({number}): derive it, and mark it \\tag{{{number}}}"


def toothless_checks(book):
    for statement, stored in checks(book).items():
        for check in stored:
            where = f"{statement}, under {check.chapter}#{check.headings[-1]},"
            if check.skipped:
                yield f"{where} was skipped: choose defaults that meet its hypotheses"
            if not check.variants:
                yield f"{where} has no wrong variant: pass a plausible one as `wrong`"
            if check.accepted:
                yield f"{where} accepts {check.accepted}: sharpen the check until it does not"


@pytest.mark.parametrize(
    "faults",
    [
        rows_without_checks,
        checks_without_rows,
        statements_without_one_row,
        missing_equations,
        toothless_checks,
    ],
)
def test_the_book_has_no(book, faults):
    found = dict.fromkeys(faults(book))
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("faults", "old", "new", "message"),
    [
        (rows_without_checks, "**(11)**", "**(135)**", "(135) lists ['exact']"),
        (rows_without_checks, "matrices): exact", "matrices): symbolic", "which has ['exact']"),
        (rows_without_checks, "#one-spectrum-and-two-matrices", "#limits", "no such check"),
        (rows_without_checks, "03_estimators.ipynb#one", "02_regimes.ipynb#one", "no such check"),
        (rows_without_checks, "#one-spectrum-and-two-matrices", "", "(11) links to no check"),
        (checks_without_rows, "**(11)**", "**(135)**", "(11) needs a row"),
        (checks_without_rows, "## Ordinary PCR", "## Plain PCR", "#plain-pcr): exact"),
        (statements_without_one_row, "**Lemma A.7**", "**Lemma A.6**", "A.7 has 0 rows"),
        (statements_without_one_row, "**(11)**", "**(12)**", "(12) has 2 rows"),
        (missing_equations, "134", "135", "equation (134)"),
    ],
)
def test_a_fault_planted_in_the_prose_is_found(book, faults, old, new, message):
    planted = copy.deepcopy(book)
    for cells in planted.values():
        for cell in cells:
            cell.source = cell.source.replace(old, new)
    assert message in "\n".join(faults(planted))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"skipped": True}, "was skipped"),
        ({"variants": 0}, "has no wrong variant"),
        ({"accepted": ["a slip"]}, "accepts ['a slip']"),
    ],
)
def test_a_fault_planted_in_a_check_is_found(book, change, message):
    cells = copy.deepcopy(book[LEDGER])
    for cell in cells:
        for output in cell.get("outputs", []):
            output.get("metadata", {}).get("check", {}).update(change)
    assert message in "\n".join(toothless_checks({LEDGER: cells}))
