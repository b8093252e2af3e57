"""Translates SQL, pandas and spreadsheet syntax to sentences. A translation is a guess, so it is only suggested."""

import re
from collections.abc import Iterator

_NAME = r"""(?:\[[^\]]+\]|"[^"]+"|\w+)"""
_OPERAND = r"(?:\w*\([^()]*\)|\[[^\]]+\]|[\w.]+)"
_COLUMNS = r"(?:the )?(?:columns? )?"

# Pairs of a regular expression and its replacement.
_SUBSTITUTIONS = (
    (r"""^(?:\w+ = )?(?:pd\.)?read_\w+\(("[^"]+"|'[^']+')\)$""", r"Load the file \1"),
    (r"""^(?:\w+\.)?to_\w+\(("[^"]+"|'[^']+')(?:, ?index=False)?\)$""", r"Save as \1"),
    (r"^(\S+\.(?:csv|tsv|txt|xlsx?|ods|parquet|jsonl?))$", r"Load the file \1"),
    (
        r"""\b(?:(?:with |using )?(?:the )?(?:delimiter|separator)|(?:separated|delimited) by) ["']?([^\w\s])["']?""",
        r'separated by "\1"',
    ),
    (r"^union (.* duplicates)$", r"Concatenate \1"),
    (r"^(?:merge|join|stack|combine) (.*) vertically$", r"Concatenate \1"),
    (r"^(?:join|stack|combine|concatenate) (.*) (?:horizontally|side by side)$", r"Merge \1 horizontally"),
    (r"^(group by .*)", r"\1 and count"),
    (r"^consolidate ", "Concatenate "),
    (rf"^({_NAME}) = (.*)", r"Create the column \1 as \2"),
    (rf"^(?:calculate|compute|define) {_COLUMNS}({_NAME}) (?:as|=) (.*)", r"Create the column \1 as \2"),
    (rf"^(?:sort|order) (ascending|descending) by ({_NAME})$", r"Sort by \2 \1"),
    (rf"^(upper|lower)(?:case)? {_COLUMNS}({_NAME})$", r"Create the column \2 as \1(\2)"),
    (rf"^(?:make|convert) {_COLUMNS}({_NAME}) (?:to )?(upper|lower) ?case$", r"Create the column \1 as \2(\1)"),
    (
        rf"^round {_COLUMNS}({_NAME}) to (\d+)(?: decimal[a-z ]*)?$",
        r"Create the column \1 as round(\1, \2)",
    ),
    (r"^add (?:an? )?(?:index|row numbers?)(?: column)?$", "Create the column Index as the row number"),
    (
        r"^(?:remove|drop|delete) (?:the |all )?(?:na|nulls|rows with (?:missing|empty|blank) \w+) in (.*)",
        r"Drop the rows where \1 is missing",
    ),
    (r"^keep (?:the )?rows (\d+) (?:to|through) (\d+)$", r"Keep the rows where the row number is between \1 and \2"),
    (r"^(?:remove|drop|delete) other columns than ", "Keep the columns "),
    (r"^plot an? (?:bar |column )?(?:chart|graph) of ", "Plot "),
    (rf"^(?:plot an? )?histogram (?:of )?({_NAME})$", r"Plot the distribution of \1"),
    (r"""\blike ["']%([^%_"']+)%["']""", r'contains "\1"'),
    (r"""\blike ["']([^%_"']+)%["']""", r'starts with "\1"'),
    (r"""\blike ["']%([^%_"']+)["']""", r'ends with "\1"'),
    (r"(?<!is) (over|above|under|below|before|after|at least|at most) ", r" is \1 "),
    (rf"({_OPERAND}) ?(?:\^|\*\*) ?({_OPERAND})", r"power(\1, \2)"),
    (rf"(?<![*/] )(?<![*/\w.])({_OPERAND}) % ({_OPERAND})", r"mod(\1, \2)"),
    (r"(\S+) (<=?) (\w+) (<=?) (\S+)", r"\1 \2 \3 and \3 \4 \5"),
    (r"\b(is|does)n['’]t\b", r"\1 not"),
    (r" =([<>]) ", r" \1= "),
    (r" as =", " as "),
    (r"(?<=[<>=*/+-] )(\d+),(\d\d?)(?![\d,)])", r"\1.\2"),
    (r" x ", " * "),
    (r" &&? ", " and "),
    (r" \| ", " or "),
    (r"`([^`]+)`", r"[\1]"),
    (r"^replace (the value )?([\w.-]+) with ([\w.-]+)", r'Replace \1"\2" with "\3"'),
    (rf"^((?:keep|drop|filter|sort|compute|pivot|unpivot) .*) (?:as|into) ({_NAME})$", r"\1 and call it \2"),
    (r"^(split .* (?:by|on|at)) (?:a |the )?spaces? ", r'\1 " " '),
    (r"^(split .* (?:by|on|at)) (?:a |the )?commas? ", r'\1 "," '),
    (r"[;!]$", ""),
)
_SELECT = re.compile(
    rf"select (?P<distinct>distinct )?(?P<columns>.+?) from (?P<dataset>{_NAME})(?: where (?P<condition>.+?))?"
    r"(?: order by (?P<order>.+?))?(?: limit (?P<count>\d+))?;?",
    re.IGNORECASE,
)
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(_NUMBER_WORDS)})(?= rows?\b)")
_DELIMITED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|\[[^\]]*\]""")
_CASE = re.compile(r"\bcase when (.*) end\b", re.IGNORECASE)


def translate_foreign_syntax(text: str) -> Iterator[list[str]]:
    """Yield candidate lists of steps for `text`. The caller checks that they run."""
    typed_text = text = text.strip()
    if query := _SELECT.fullmatch(text):
        yield list(_translate_query(query))
    text = _CASE.sub(lambda case: "if " + re.sub(r"(?i)\bwhen\b", "otherwise if", case[1]), text)
    text = _NUMBER_WORD.sub(lambda word: str(_NUMBER_WORDS.index(word[0]) + 1), text)
    if text != typed_text:
        yield [text]
    for pattern, replacement in _SUBSTITUTIONS:
        if (translated := _substitute_outside_quotes(pattern, replacement, text)) != text:
            yield [translated]


def _substitute_outside_quotes(pattern: str, replacement: str, text: str) -> str:
    quoted_spans = [match.span() for match in _DELIMITED.finditer(text)]

    def expand_match(match: re.Match[str]) -> str:
        is_quoted = any(start < match.start() < end for start, end in quoted_spans)
        return match[0] if is_quoted else match.expand(replacement)

    return re.sub(pattern, expand_match, text, flags=re.IGNORECASE)


def _translate_query(query: re.Match[str]) -> Iterator[str]:
    yield f"Use {query['dataset']}"
    if query["condition"]:
        yield f"Keep the rows where {query['condition']}"
    if query["order"]:
        yield f"Sort by {query['order']}"
    if query["columns"] != "*":
        yield f"Keep the columns {query['columns']}"
    if query["distinct"]:
        yield "Drop duplicates"
    if query["count"]:
        yield f"Keep the first {query['count']} rows"
