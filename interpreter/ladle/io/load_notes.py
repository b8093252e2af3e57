"""Deduplicates the notes of a load's fragments, and groups them into few lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ladle.formatting import format_count, format_list
from ladle.io.fragments import Fragment
from ladle.io.table_tails import adapt_footer_note
from ladle.io.union_fragments import UnionResult
from ladle.notes import Note, NoteKind

_MAX_FRAGMENT_NOTES = 6
# Notes of these kinds need no action from the user, so they share one summary line.
_SUMMARY_KINDS = frozenset(
    {
        NoteKind.FILE_FORMAT,
        NoteKind.TYPE_INFERENCE,
        NoteKind.TRIMMED_CELLS,
        NoteKind.COLUMNS_RENAMED,
        NoteKind.SHORT_ROWS,
        NoteKind.SKIPPED_FILES,
        NoteKind.SKIPPED_SHEETS,
        NoteKind.SKIPPED_ROWS,
        NoteKind.SKIPPED_COLUMNS,
        NoteKind.SKIPPED_COUNT,
    }
)
_SKIPPED_COUNT_PREFIX = "Left out "


def summarize_load_notes(fragments: Sequence[Fragment], union: UnionResult) -> tuple[Note, ...]:
    """Return one `LOAD_SUMMARY` note for the routine notes, if there are any, followed by the other notes."""
    summary_notes: list[Note] = []
    other_notes: list[Note] = []
    for note in (*_deduplicate_fragment_notes(fragments, union), *union.notes):
        if note.kind in _SUMMARY_KINDS:
            summary_notes.append(note)
        else:
            other_notes.append(note)
    if not summary_notes:
        return tuple(other_notes)
    return (_build_summary(summary_notes), *other_notes)


def _deduplicate_fragment_notes(fragments: Sequence[Fragment], union: UnionResult) -> list[Note]:
    """Return each distinct note once. A note that applies to only some fragments is prefixed with their labels."""
    labels_by_note: dict[Note, list[str]] = defaultdict(list)
    for index, fragment in enumerate(fragments):
        for note in _iter_fragment_notes(fragment, may_have_short_rows=index in union.fragments_with_trailing_nulls):
            labels_by_note[note].append(fragment.label)
    notes = [
        note if len(labels) == len(fragments) else _add_labels(note, labels) for note, labels in labels_by_note.items()
    ]
    if len(fragments) > 1 and len(notes) > _MAX_FRAGMENT_NOTES + 1:
        omitted = format_count(len(notes) - _MAX_FRAGMENT_NOTES, "more remark")
        hint = Note(NoteKind.SUGGESTION, f"Load a file by itself to see its part of {omitted}.")
        return [*notes[:_MAX_FRAGMENT_NOTES], hint]
    return notes


def _iter_fragment_notes(fragment: Fragment, *, may_have_short_rows: bool) -> Iterator[Note]:
    yield from fragment.notes
    # The check reads the file again, so it is skipped unless the last column has a null.
    if may_have_short_rows and fragment.csv_source:
        yield from fragment.csv_source.describe_short_rows()


def _add_labels(note: Note, labels: Sequence[str]) -> Note:
    text = adapt_footer_note(note.text) if note.kind is NoteKind.FOOTER else note.text
    return Note(NoteKind.FILE_SPECIFIC, f"{format_list(labels, max_items=1)}: {text}")


def _build_summary(notes: Sequence[Note]) -> Note:
    """Join `notes` into one line. Those of kind `SKIPPED_COUNT` become one last sentence that lists their counts."""
    sentences = [note.text for note in notes if note.kind is not NoteKind.SKIPPED_COUNT]
    counts = [
        note.text.removeprefix(_SKIPPED_COUNT_PREFIX).removesuffix(".")
        for note in notes
        if note.kind is NoteKind.SKIPPED_COUNT
    ]
    if counts:
        sentences.append(f"{_SKIPPED_COUNT_PREFIX}{format_list(counts)}.")
    return Note(NoteKind.LOAD_SUMMARY, " ".join(sentences))
