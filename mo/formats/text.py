"""Text files as people really save them."""

import codecs

from mo.errors import ModelError


def decode_text(data: bytes | memoryview, source: object) -> str:
    """UTF-8 or UTF-16, with or without a BOM, as text whose lines end in LF."""
    raw = bytes(data)
    encoding = _encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8-sig":
            raise ModelError(f"{source}: this is damaged UTF-16, or not text") from None
        text = raw.decode("latin-1")  # a comment in some local code page must not spoil the file
    if "\0" in text:
        raise ModelError(f"{source}: this is a binary file, where text was expected")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # With no BOM, the zero half of the first character tells: our formats all start in ASCII.
    if raw[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if raw[:1] == b"\0" else "utf-8-sig"
