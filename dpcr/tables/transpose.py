"""Turning a table whose features are in rows."""

from dataclasses import replace

from dpcr.errors import InputError
from dpcr.tables.cells import may_be_labels
from dpcr.tables.identifiers import is_row_number
from dpcr.tables.lookup import any_of, matching
from dpcr.tables.names import listing
from dpcr.tables.schema import Layout
from dpcr.tables.source import Source, column, describe, is_text

_FEATURE_COUNTS = ["geneid", "chr", "start", "end", "strand", "length"]


def transpose(source: Source, layout: Layout, keep_text: bool) -> Source:
    """Make a row of each column that is a sample, with its heading as its id."""
    if source.matrix is not None:
        raise InputError(f"{source.file} has its samples in rows already; drop --transpose.")
    frame, keys, headings = source.frame, source.columns.index, source.columns.heading
    # Row numbers, as pandas and R write them, may come before the features' names.
    numbered = len(keys) > 1 and is_row_number(source, keys[0]) and is_text(frame[keys[1]])
    names, *others = keys[int(numbered) :]
    ignored = {*any_of(source, layout.ignore)}
    if source.columns.folded.tolist()[:6] == _FEATURE_COUNTS:
        ignored |= {*keys[:6]}
    wordy = {key for key in others if is_text(frame[key])}
    if not keep_text and {*others} - ignored - wordy:  # else the rows are mostly labels
        ignored |= wordy
    unused = [key for key in others if key in ignored]
    if not (samples := sorted({*others} - {*unused})):
        raise InputError(f"{source.file} has no column of numbers to turn into a row.")
    if unused:
        dropped = listing(headings[unused].tolist())
        source.notes.append(f"Not used (text or ignored, before transposing): {dropped}.")

    turned = frame[samples].T.infer_objects().copy()  # the copy joins the columns in one block
    turned.insert(0, -1, headings[samples])
    columns = describe(["id", *column(source, names, typed=True)], indexed=1)
    columns.index = turned.columns
    labels = columns.index[may_be_labels(columns, layout)][1:]
    typed = turned[labels].astype(object)
    typed.update(source.typed.loc[labels].T)
    skipped = [pattern for pattern, found in matching(source, layout.ignore).items() if found]
    source = replace(source, frame=turned, columns=columns, typed=typed)
    return replace(source, transposed=True, skipped=skipped)
