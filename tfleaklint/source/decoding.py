"""Bytes to text, by the byte order mark or the coding comment, and edits of that text back to bytes."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from typing import NamedTuple

from tfleaklint.source.errors import EditError, UnreadableError
from tfleaklint.source.rewriting import Replacement, splice
from tfleaklint.textfile import UnknownEncodingError, encoding_of


class Decoded(NamedTuple):
    content: bytes
    mark: bytes
    encoding: str
    text: str


def decode(content: bytes, *, coding_comment: bool) -> Decoded:
    try:
        mark, encoding = encoding_of(content, coding_comment=coding_comment)
    except UnknownEncodingError as error:
        text = content.decode(errors="replace")
        place = text.find(str(error), text.find("coding") + len("coding"))
        raise UnreadableError.at_offset(f"unknown or unusable source encoding `{error}`", text, place) from None
    body = content[len(mark) :]
    try:
        return Decoded(content, mark, encoding or "utf-8", body.decode(encoding or "utf-8"))
    except UnicodeDecodeError as error:
        cause = f"byte 0x{body[error.start]:02x} is not valid {error.encoding.upper()}"
        if encoding is None:
            cause += "; save the file as UTF-8" + (", or declare its encoding" if coding_comment else "")
        before = body[: error.start].decode(encoding or "utf-8", errors="replace")
        raise UnreadableError.at_offset(cause, before, len(before)) from None


def encode_buffer(buffer: str, *, coding_comment: bool) -> Decoded:
    """An editor's text, with bytes that `decode` turns into the same text."""
    text = buffer.removeprefix("\ufeff")
    as_utf8 = text.encode(errors="surrogatepass")
    if text == buffer:
        try:
            encoding = encoding_of(as_utf8, coding_comment=coding_comment)[1] or "utf-8"
            return Decoded(text.encode(encoding), b"", encoding, text)
        except (UnicodeError, UnknownEncodingError):
            pass
    return Decoded(codecs.BOM_UTF8 + as_utf8, codecs.BOM_UTF8, "utf-8", text)


def spliced_bytes(decoded: Decoded, replacements: Sequence[Replacement]) -> bytes:
    """Apply sorted replacements to the bytes. Encoding the whole text again could change other characters' bytes."""
    body = decoded.content[len(decoded.mark) :]
    offsets = _byte_offsets(decoded, body, [offset for start, end, _ in replacements for offset in (start, end)])
    pieces = []
    position = 0
    try:
        for start, end, text in replacements:
            pieces += [body[position : offsets[start]], text.encode(decoded.encoding)]
            position = offsets[end]
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise EditError(f"the file's encoding, {decoded.encoding}, cannot hold {character!r}") from None
    result = b"".join([*pieces, body[position:]])
    if result.decode(decoded.encoding, errors="replace") != splice(decoded.text, replacements):
        raise EditError(f"the file's encoding, {decoded.encoding}, cannot be edited at that place")
    return decoded.mark + result


def _byte_offsets(decoded: Decoded, body: bytes, rising_offsets: Sequence[int]) -> dict[int, int]:
    decoder = codecs.getincrementaldecoder(decoded.encoding)(errors="replace")
    found = {}
    characters = position = 0
    for offset in rising_offsets:
        while characters < offset and position < len(body):
            # A character takes at least one byte, so this step cannot pass the offset.
            step = offset - characters
            characters += len(decoder.decode(body[position : position + step]))
            position += step
        found[offset] = position
    return found
