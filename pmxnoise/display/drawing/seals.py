"""A checksum inside each saved figure, by which a later save knows a file as its own and unchanged."""

import hashlib
import zlib
from collections.abc import Callable
from pathlib import Path

_LARGEST = 2**28


def _png_chunk(text: bytes) -> bytes:
    body = b"Software\0" + text
    return len(body).to_bytes(4) + b"tEXt" + body + zlib.crc32(b"tEXt" + body).to_bytes(4)


# For each ending: how a seal is written, and how many of the file's closing bytes come after it.
_SEALS: dict[str, tuple[Callable[[bytes], bytes], int]] = {
    ".svg": (lambda text: b"<!-- %s -->" % text, len("</svg>")),
    ".png": (_png_chunk, 12),
    ".pdf": (lambda text: b"\n%% %s\n" % text, 0),
    ".json": (lambda text: b', "usermeta": {"writer": "%s"}' % text, len("}")),
}
ENDINGS = tuple(_SEALS)


def sealed(content: bytes, ending: str) -> bytes:
    write, closing = _SEALS[ending]
    place = len(content) - closing
    return content[:place] + write(b"pmxnoise " + hashlib.sha256(content).hexdigest().encode()) + content[place:]


def is_sealed(path: Path, ending: str) -> bool:
    if path.stat().st_size > _LARGEST:
        return False
    found = path.read_bytes()
    end = len(found) - _SEALS[ending][1]
    return found == sealed(found[: end - len(sealed(b"", ending))] + found[end:], ending)
