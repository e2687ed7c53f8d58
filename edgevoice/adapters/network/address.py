"""Settings in; what FFmpeg needs to open the stream out. No message here repeats a URL or a secret."""

import os
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import quote, unquote, urlsplit

from edgevoice.adapters.decoding import CONTAINERS
from edgevoice.adapters.passwords import find_password
from edgevoice.errors import AudioError
from edgevoice.settings import PASSWORD_MARK, Microphone

CREDENTIAL = "microphone_password"
LONGEST_RTSP_LOGIN = 127
"""FFmpeg silently cuts a longer one."""

_OPTIONS = {
    "format_whitelist": f"rtsp,{CONTAINERS}",
    "protocol_whitelist": "http,https,tcp,tls",
    # FFmpeg decodes a little of each stream to describe it, unless its codec is left out here.
    "codec_whitelist": "aac,aac_latm,flac,g722,g726,g726le,mp2,mp3float,opus,vorbis,pcm_alaw,pcm_mulaw,"
    "pcm_f32le,pcm_s16be,pcm_s16le,pcm_s24le,pcm_s32le,pcm_u8",
    # The defaults would listen for minutes before settling on a format.
    "formatprobesize": "8192",
    "analyzeduration": "200000",
    "fpsprobesize": "0",
    "allowed_media_types": "audio",
    # Anyone could add packets to UDP, and a lost one would leave an unmarked hole in a word.
    "rtsp_transport": "tcp",
    "http_proxy": "",
    "tls_verify": "1",
}


@dataclass(frozen=True, slots=True)
class Address:
    name: str
    """Scheme, host and port alone: some cameras keep their secret in the path."""
    url: str = field(repr=False)
    options: dict[str, str]


@cache  # `doctor` asks again once it has given up root, and can no longer read the password.
def stream_address(settings: Microphone) -> Address:
    """Reads the password, but does not touch the network."""
    parts = urlsplit(settings.url or "")
    host = parts.netloc.rpartition("@")[2]
    username = settings.username or unquote(parts.username or "")
    marked = PASSWORD_MARK in parts.path + parts.query
    password = ""
    if username or marked:
        password = quote(find_password(settings.password_file, CREDENTIAL, AudioError) or "", safe="")
    elif settings.password_file:
        raise AudioError(f"microphone.password_file needs microphone.username, or {PASSWORD_MARK} in the url")
    if marked and not password:
        raise AudioError(f"microphone.url holds {PASSWORD_MARK}, so set microphone.password_file")
    login = f"{quote(username, safe='')}:{password}" if username else ""
    if parts.scheme.startswith("rtsp") and len(login) > LONGEST_RTSP_LOGIN:
        raise AudioError(f"the camera's login is over {LONGEST_RTSP_LOGIN} characters, once URL-encoded")
    url = (
        parts._replace(netloc=f"{login}@{host}" if login else host).geturl().replace(PASSWORD_MARK, password)
    )
    trust = {"ca_file": _authorities(settings.ca_file)} if parts.scheme in ("rtsps", "https") else {}
    return Address(f"{parts.scheme}://{host}", url.replace(" ", "%20"), _OPTIONS | trust)


def _authorities(ca_file: str | None) -> str:
    import ssl

    # PyAV's own TLS library was built for another system's folders.
    path = ca_file or ssl.get_default_verify_paths().cafile
    if not path or not os.access(path, os.R_OK):
        raise AudioError(f"cannot read the authorities in {path}: check microphone.ca_file")
    return path
