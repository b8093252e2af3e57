"""Words that are typical of column names, units, titles and footnotes. They only tip the balance between readings."""

from collections.abc import Sequence

from ladle.io.text_rows import Row, is_placeholder_cell
from ladle.lazy_regex import compile_lazily

# Words that often end a column's name, and rarely are a value.
NAME_WORDS = frozenset(
    """name surname firstname lastname id code key number ref reference sku type category class group status title
    description comment comments note notes remark remarks tags label date time day month year period age gender sex
    address street city town state county country region zip postcode location site branch warehouse email mail phone
    url department dept team role owner employee customer client vendor supplier company account project product item
    qty quantity count amount price cost value balance currency unit rate score weight size colour color
    nr datum betrag menge preis ort land kunde nom ville pays montant nombre fecha ciudad importe""".split()  # noqa: SIM905
)
_VALUE_START_WORDS = frozenset({"see", "opening", "beginning", "wrong", "other"})  # As in `Opening balance`.
_UNIT_WORDS = frozenset(
    """eur usd gbp chf jpy cad aud sek euro euros dollars percent pct index thousand thousands million millions 000
    1000 kg g mg t tonnes m km cm mm l ml s ms sec min h hours days years kwh mwh kw v hz pa pcs units persons
    anzahl % $ € £ ¥ °""".split()  # noqa: SIM905
)
# Words that are written in place of a number or a date.
_NUMBER_SUBSTITUTES = frozenset(
    """free varies variable various closed cancelled canceled withdrawn excused exempt refused declined unlimited
    included ongoing unreleased asap never always trace dnf dns dsq bdl custom ask negotiable confidential""".split()  # noqa: SIM905
)
_ESTIMATE = compile_lazily(r"(?i)\s*(?:[<>] ?[a-z]|(?:ca?\.|approx\.?|about) ?[0-9])")
# The second name above pairs such as `Currency,EUR`.
VALUE_NAMES = frozenset({"value", "values", "result", "setting", "wert"})
_TITLE_END_WORDS = frozenset({"report", "list", "export", "statement", "summary", "overview", "ltd", "inc", "gmbh"})
DETAIL_START_WORDS = frozenset({"page", "draft", "confidential", "printed", "generated", "exported", "as"})
BOOLEAN_WORDS = frozenset({"yes", "no", "true", "false", "ja", "nein", "oui", "non"})
_NUMBERED_TITLE_WORDS = frozenset({"table", "tabelle", "figure", "appendix"})
_BYLINE_WORDS = frozenset({"prepared", "compiled", "run"})
_NOTE_STARTS = (
    r"\W*(?:(?:foot)?notes?|(?:data )?sources?|quellen?|fuente|hinweis|anmerkung(?:en)?)\s*(?::|$)",
    r"[*†‡]+ *[^\W\d]",
    r"(?:#|\(?[0-9a-z]\)|\[[0-9a-z]+\]) +[^\W\d]",
    r"page [0-9]+\b|(?:total |number of )?(?:rows|records|lines|(?:row|record) count)\s*[:=]",
    r"©|\(c\)|copyright ",
    r"\W*end of (?:report|file|data|list|statement|table|export)",
    r"\W*(?:\w+ )?(?:generated|printed|exported|created|updated|extracted|downloaded)(?: on| by| at|:)",
    r"\(?[0-9,]+ (?:rows?|records?)(?: affected| selected)?\W*$",
)
_NOTE_START = compile_lazily(rf"(?i)\s*(?:{'|'.join(_NOTE_STARTS)})")
_WORD = compile_lazily(r"[^\W_]+|[%$€£¥°]")
_CAMEL_CASE_BOUNDARY = compile_lazily(r"(?<=[a-z])(?=[A-Z])")
_MAX_NAME_WORDS = 3


def split_words(cell: str) -> list[str]:
    """Return the lowercase words and unit symbols of `cell`. A capital letter after a small one starts a word."""
    if cell.isalpha() and (cell.islower() or cell.istitle()):
        return [cell.lower()]
    return _WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", cell).lower())


def is_usual_name(cell: str) -> bool:
    words = split_words(cell)
    has_name_end = 0 < len(words) <= _MAX_NAME_WORDS and words[-1] in NAME_WORDS
    return has_name_end and words[0] not in _VALUE_START_WORDS and "@" not in cell


def count_name_words(row: Row) -> int:
    """Return an upper bound on the distinct usual names in `row`. This is faster than testing each cell."""
    return len(NAME_WORDS.intersection(split_words(" ".join(row))))


def is_unit(cell: str) -> bool:
    """Return whether `cell` is a unit of measure, such as `kg`, `in 1000` or `[m/s]`."""
    words = split_words(cell)
    if cell.strip()[:1] + cell.strip()[-1:] in ("()", "[]"):
        return not is_placeholder_cell(cell)
    return 0 < len(words) <= _MAX_NAME_WORDS and not words[0].isdigit() and not _UNIT_WORDS.isdisjoint(words)


def is_number_substitute(cell: str) -> bool:
    """Return whether `cell` is written in place of a number, as `free`, `<LOD` and `ca. 20` are."""
    return cell.strip().lower() in _NUMBER_SUBSTITUTES or _ESTIMATE.match(cell) is not None


def is_label(cell: str) -> bool:
    return cell.rstrip().endswith(":")


def is_title(words: Sequence[str]) -> bool:
    """Return whether `words` are those of a title, such as `Table 4`, `Prepared by` or `Sales report`."""
    return len(words) > 1 and (
        words[-1] in _TITLE_END_WORDS
        or (words[0] in _NUMBERED_TITLE_WORDS and words[1][-1].isdigit())
        or (words[0] in _BYLINE_WORDS and words[1] in ("by", "for", "on"))
    )


def is_note_start(cell: str) -> bool:
    """Return whether `cell` starts as footnotes do: with `Source:`, `* Estimated` or `Printed on`, for example."""
    return _NOTE_START.match(cell) is not None
