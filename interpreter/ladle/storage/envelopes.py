"""Encodes each catalog record with its hash, because SQLite does not detect a changed byte within a value."""

import msgspec
from xxhash import xxh3_64_hexdigest


class _Envelope(msgspec.Struct):
    hash: str
    record: msgspec.Raw


def encode_record(record: object) -> str:
    content = msgspec.json.encode(record, enc_hook=str)  # The hook encodes `SpannedStr`.
    return msgspec.json.encode(_Envelope(xxh3_64_hexdigest(content), msgspec.Raw(content))).decode()


def decode_record[T](text: str, record_type: type[T]) -> T | None:
    """Return the record in `text`, or None if it is corrupt."""
    try:
        envelope = msgspec.json.decode(text, type=_Envelope)
        if xxh3_64_hexdigest(bytes(envelope.record)) == envelope.hash:
            return msgspec.json.decode(envelope.record, type=record_type)
    except msgspec.DecodeError, TypeError:
        pass
    return None
