"""Removes database passwords from text, before it reaches a screen, a log or a file name.

An address that Ladle accepts stays valid without its password. A malformed one gets `…` in the password's place, so
that it is still refused.
"""

import re

from ladle.lazy_regex import compile_lazily

_SECRET_KEY = r"(?:\b(?:\w{0,20}(?:password|passwd|secret|token)|pwd|pass|(?:api|account)_?key))\s*="
_CONNECTION_KEY = r"\b(?:host\w*|server|data source|dsn|driver|dbname|database|service|port|user ?(?:id|name)?|uid)\s*="
_KEYWORD_VALUE = r"(?:'(?:\\.|[^'\\])*+'|(?!')\S++)"

_SECRET_SETTING = compile_lazily(rf"(?is)({_SECRET_KEY}).*")
_KEYWORD_ADDRESS = compile_lazily(rf"\s*(?:[a-z_]++\s*=\s*{_KEYWORD_VALUE}?(?:\s+|$))++")
_LIBPQ_KEY = compile_lazily(r"(?:^|\s)(?:host|hostaddr|dbname|service|user|port|password)\s*=")
_SEMICOLON_SETTING = compile_lazily(r";\s*\w[\w ]{0,40}=|^\s*\w[\w ]{0,40}=[^;]*;")
KEYWORD_PASSWORD = compile_lazily(r"(?:^|\s+)(?:ssl)?password\s*=\s*(?:'((?:\\.|[^'\\])*)'|(\S+))")

_POSTGRES_SCHEME = compile_lazily(r"(?i)\s*postgres(?:ql)?(?:\+\w+)?://")
# The password extends to the last @, unless the text after the colon is a port and a path with a query.
URL_PASSWORD = compile_lazily(r"(?s)^(\s*[\w+]+://[^:/?]*):(?!\d+/[^@]*\?)(.*)(@[^@]*)$")
_URL_SETTING = compile_lazily(r"(?i)(?<=[?&])(?:ssl)?password=[^&]*&?")
# `postgresql://me:secret/shop`, which lacks its `@host`.
_INVALID_PORT = compile_lazily(r"(?s)^(\s*[\w+]+://[^:/?\[@]*:)(?!(?:\d*|\{[^}]*\})(?:[/?,;]|[.:]?$))[^@]*$")
# `me:secret@host`, after any mistyped scheme. A drive letter is no user name.
_USER_INFO = compile_lazily(r"(?s)^(?!\s*[A-Za-z]:[\\/]|[\\/]{2}\?|sqlite:///)((?:[^:]*:(?=/))?[^:]*:).*(@[^@]*)$")
# Oracle's `me/secret@host:1521/service`, `me/secret@//host/service` and `me/secret@alias`, but no SQLite file name.
_SLASH_USER_INFO = compile_lazily(
    r"(?i)^(\w+/)[^/@]+(@(?:(?://)?[\w.-]+:\d+.*|(?://|\().*|(?!.*\.(?:s3?)?(?:db|sqlite)3?$)[\w./-]+))$"
)

_EMBEDDED_ADDRESS = compile_lazily(
    r"(?is)\s*(?:(?!(?:https?|s?ftps?|s3):)[\w+:]++(?<=:)//|postgres\w*+[:/]|[\w.-]++:[^\s/]+@[\w.-]+(?::\d|/))"
    rf"|(?!\s*https?:)(?=.*?{_CONNECTION_KEY})(?=.*?{_SECRET_KEY})\s*\w[\w ]*="
    r"|(?:[^\s\"]*;)?\s*(?:(?:ssl)?password|pwd)\s*=|\w+/[^/@\s]+@(?://|[\w.-]+:\d)"
)
_QUOTED_TEXT = compile_lazily(r"""(?i)(\bdatabase\s+(?:in\s+)?)?(["“])((?:[^"“”]|"")*+)""" r'(["”]?)')
_BARE_WORD = compile_lazily(r"""(?i)(\bdatabase\s+)?(?<![^\s'‘(])([^\s"“”]++)""")
# Settings typed without quotes, which do not parse. After `from` or `in`, a spaced `=` would be a comparison.
_UNQUOTED_SETTINGS = compile_lazily(
    rf"(?i)(\b(?:database\s+['‘]?(?=\w[\w ]{{0,12}}=)|(?:from|in|to)\s+['‘]?(?=\w+=))"
    rf'(?=[^"“\n]{{0,500}}?{_CONNECTION_KEY})[^"“\n]{{0,500}}?{_SECRET_KEY})[^\n]*'
)


def redact_passwords(text: str) -> str:
    """Remove the password from every database address in `text`, which is a sentence, a message or a value."""
    if not ("@" in text or "://" in text or ("=" in text and _SECRET_SETTING.search(text))):
        return text
    if not re.match(r"\s*\w+ \w+ ", text) and _EMBEDDED_ADDRESS.match(text):
        return redact_address(text)
    parts, position = [], 0
    for match in _QUOTED_TEXT.finditer(text):
        prefix, opening_quote, content, closing_quote = match.groups("")
        parts += [_redact_unquoted(text[position : match.start()]), prefix, opening_quote]
        parts += [redact_address(content) if prefix or _EMBEDDED_ADDRESS.match(content) else content, closing_quote]
        position = match.end()
    return "".join([*parts, _redact_unquoted(text[position:])])


def redact_address(address: str) -> str:
    """Remove the password from `address`, which is any text that was given as a database."""
    if is_keyword_address(address):
        return KEYWORD_PASSWORD.sub("", address).lstrip()
    if _POSTGRES_SCHEME.match(address):
        address = _URL_SETTING.sub("", URL_PASSWORD.sub(r"\1\3", address)).rstrip("?&")
    else:
        address = _SECRET_SETTING.sub(r"\1…", address)
        address = _SLASH_USER_INFO.sub(r"\1…\2", _USER_INFO.sub(r"\1…\2", address))
    return _SECRET_SETTING.sub(r"\1…", _INVALID_PORT.sub(r"\1…", address))


def is_keyword_address(address: str) -> bool:
    """Return whether `address` is a well-formed libpq string, such as `host=localhost dbname=shop`."""
    if address.endswith("=…") or not (_KEYWORD_ADDRESS.fullmatch(address) and _LIBPQ_KEY.search(address)):
        return False
    other_settings = KEYWORD_PASSWORD.sub("", address)
    return bool(other_settings.strip()) and not (
        _SEMICOLON_SETTING.search(other_settings) or _SECRET_SETTING.search(other_settings)
    )


def is_malformed_address(address: str) -> bool:
    """Return whether `address` has credentials or connection settings, in a form that no driver of Ladle's accepts."""
    if is_keyword_address(address):
        return False
    if _POSTGRES_SCHEME.match(address):
        redacted_address = redact_address(address)
        return redacted_address.endswith("…") or bool(_SEMICOLON_SETTING.search(redacted_address))
    patterns = (_SECRET_SETTING, _USER_INFO, _SLASH_USER_INFO, _SEMICOLON_SETTING)
    has_settings = re.match(rf"(?i)\s*(?:{_CONNECTION_KEY}|jdbc:|postgres(?:ql)?(?::|//))", address)
    return bool(has_settings) or any(pattern.search(address) for pattern in patterns)


def _redact_unquoted(text: str) -> str:
    def redact_word(match: re.Match[str]) -> str:
        prefix, word = match.groups("")
        return prefix + (redact_address(word) if prefix or _EMBEDDED_ADDRESS.match(word) else word)

    return _BARE_WORD.sub(redact_word, _UNQUOTED_SETTINGS.sub(r"\1…", text))
