"""Multi-line input: whether Enter submits the text, and which lines form one sentence."""

import re

from ladle_grammar.ast import StartWizard
from ladle_grammar.parser import Statement, is_inline_table_start, split_statements
from ladle_grammar.wizards import WIZARD_HEADINGS

_HEADING_PATTERN = re.compile(r"\s*[A-Za-z ]+:\s*(?:#.*)?")
_SETTING_PATTERN = re.compile(r"[A-Za-z'’ ]+:(?:\s|$)")
_TRAILING_COMMA_PATTERN = re.compile(r"[^#]*,\s*")


def split_sentences(text: str) -> list[Statement]:
    """Split `text` like a recipe, except that a wizard setting, or a line after a trailing comma, needs no indent."""
    lines = text.split("\n")
    is_in_wizard_statement = False
    sentence_indent = previous_line = ""
    for index, line in enumerate(lines):
        content = line.lstrip()
        if not content or content.startswith("#"):
            continue
        indent = line.removesuffix(content)
        if not previous_line or len(indent) <= len(sentence_indent):
            is_setting = is_in_wizard_statement and _SETTING_PATTERN.match(content) and not parse_bare_heading(content)
            if is_setting or _TRAILING_COMMA_PATTERN.fullmatch(previous_line):
                lines[index] = f"{sentence_indent}  {content}"
            else:
                is_in_wizard_statement, sentence_indent = bool(parse_bare_heading(line)), indent
        previous_line = line
    return list(split_statements("\n".join(lines)))


def needs_continuation(text: str) -> bool:
    """Return whether `text` ends in a wizard statement, an inline table or a comma. An empty line ends each."""
    last_line = text.rpartition("\n")[2]
    if not last_line.strip() or not (sentences := split_sentences(text)):
        return False
    first_line = sentences[-1].text.partition("\n")[0]
    is_block = parse_bare_heading(first_line) or is_inline_table_start(first_line)
    return bool(is_block or _TRAILING_COMMA_PATTERN.fullmatch(last_line))


def get_last_sentence(text: str) -> str:
    """Return the sentence that contains the end of `text`, including trailing whitespace."""
    sentences = split_sentences(text)
    if not sentences:
        return ""
    earlier_text, _, last_line = text.rpartition("\n")
    sentence = sentences[-1]
    if not last_line.strip() or sentence.line == text.count("\n") + 1:
        # The last line does not parse as a continuation yet, but it may be the start of one.
        if not needs_continuation(earlier_text) and not (last_line.isspace() and earlier_text):
            return last_line
        sentence = split_sentences(earlier_text)[-1]
    return "\n".join(text.split("\n")[sentence.line - 1 :])


def parse_bare_heading(text: str) -> StartWizard | None:
    """Parse a wizard statement that has no settings, such as `Union:`. It starts the wizard, as `Union` does."""
    heading = " ".join(text.partition(":")[0].split()).capitalize()
    return StartWizard(heading) if _HEADING_PATTERN.fullmatch(text) and heading in WIZARD_HEADINGS.values() else None
