"""Whether an audio file ends before its audio does. libsndfile plays such files without complaint."""

import os
import re
from typing import BinaryIO

# Programs that record to a pipe cannot know the length, and claim about 2 GiB or more.
_UNKNOWN_BYTES = 0x7F00_0000
_SIZE_MISMATCH = re.compile(r"^ *(?:data|SSND|riff|Riff size|Data Size) *: (\d+) \(should be (\d+)\)", re.M)
_LARGEST_OGG_PAGE = 65_307


def log_shows_truncation(libsndfile_log: str) -> bool:
    """For WAV and the other uncompressed formats. A missing pad byte is no loss."""
    sizes = _SIZE_MISMATCH.findall(libsndfile_log)
    return any(int(found) + 1 < int(claimed) < _UNKNOWN_BYTES for claimed, found in sizes)


def ogg_is_truncated(file: BinaryIO) -> bool:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _LARGEST_OGG_PAGE))
    tail = file.read()
    # RFC 3533: flag 4 marks a stream's last page, and byte 26 counts the segment lengths that follow it.
    for page in re.finditer(rb"OggS\0[\x04-\x07].{20}(.)", tail, re.S):
        body = page.end() + page[1][0]
        if body + sum(tail[page.end() : body]) <= len(tail):
            return False
    return True


def mp3_is_truncated(file: BinaryIO) -> bool:
    """An MP3 states its size only in an optional first frame, which follows any ID3 tag."""
    head = file.read(10)
    tag_bytes = 10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))
    file.seek(tag_bytes if head.startswith(b"ID3") else 0)
    # The two lowest flags say that a count of frames and a count of bytes follow.
    stated = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", file.read(64), re.S)
    # Some encoders count the tag too.
    return stated is not None and int.from_bytes(stated[1]) > file.seek(0, os.SEEK_END)
