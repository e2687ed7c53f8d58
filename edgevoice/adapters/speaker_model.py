"""The CAM++ model's file: where it is kept, fetching it, and running it on onnxruntime."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from edgevoice.adapters.config import SYSTEM_CONFIG, data_home
from edgevoice.adapters.private_files import write_private
from edgevoice.adapters.workers import usable_cores
from edgevoice.errors import SpeakerModelError
from edgevoice.settings import Settings
from edgevoice.values import Floats

HUB_URL = (
    "https://huggingface.co/csukuangfj/speaker-embedding-models/resolve/"
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf/3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
)
SHA256S = (
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    "9ab6f741baf5dee0674c8cd5f367ae16dbba82f7ef2f8b35c50e24072229b4ae",
)
"""The hub's export of the checkpoint, and the one with which the calibration was fitted."""
MODEL_BYTES = 28_281_164
FILE_NAME = "campplus.onnx"
SYSTEM_FOLDER = Path("/usr/local/share/edgevoice")
TIMEOUT_S = 30
MOST_THREADS = 4

_threads = 1


def use_every_core() -> None:
    """For the networks loaded from now on. A process that forks must not ask, as threads are not copied."""
    global _threads
    _threads = min(usable_cores(), MOST_THREADS)


def fetched_path() -> Path:
    """Where the service is installed, it and every command share one copy."""
    usual = SYSTEM_FOLDER if SYSTEM_CONFIG.parent.is_dir() else data_home() / "edgevoice-models"
    return Path(os.environ.get("EDGEVOICE_MODEL_DIR") or usual) / FILE_NAME


def choice(settings: Settings) -> str:
    return os.environ.get("EDGEVOICE_SPEAKER_MODEL") or settings.speaker_model


def chosen_path(settings: Settings) -> Path | None:
    """None for the built-in scorer."""
    if choice(settings) == "auto":
        return fetched_path() if os.path.lexists(fetched_path()) else None
    return None if choice(settings) == "builtin" else Path(choice(settings)).expanduser()


def load_network(path: Path) -> Callable[[Floats], Floats]:
    """From filterbank frames to an embedding."""
    # Unless told before it loads, onnxruntime reports its use to its makers over the network.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    if not os.access(path, os.R_OK) or not path.is_file():
        raise SpeakerModelError("it is missing, or this user cannot read it")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Waiting must cost no CPU.
    options.enable_mem_pattern = False  # It keeps a plan for each length of speech, so memory would grow.
    options.log_severity_level = 4

    @contextmanager
    def blaming_the_file() -> Iterator[None]:
        try:
            yield
        except Exception as error:  # onnxruntime's errors have no closer base class.
            raise SpeakerModelError("it is damaged, or is not CAM++") from error

    with blaming_the_file():
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def run(frames: Floats) -> Floats:
        with blaming_the_file():
            return np.asarray(session.run(["embedding"], {"x": frames[None]})[0][0], np.float32)

    return run


def blocks_of(source: str) -> Iterator[bytes]:
    """The bytes at an HTTP address or in a file."""
    from http.client import HTTPException
    from urllib.request import urlopen

    remote = source.lower().startswith(("http://", "https://"))
    try:
        with urlopen(source, timeout=TIMEOUT_S) if remote else Path(source).open("rb") as stream:
            yield from iter(partial(stream.read, 1 << 16), b"")
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SpeakerModelError(f"cannot fetch {source}: {cause}; nothing was changed") from error


def install(blocks: Iterable[bytes], path: Path) -> None:
    """Whole and checked, or not at all."""
    from hashlib import sha256

    digest = sha256()
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_private(path) as file:
        os.fchmod(file.fileno(), 0o644)  # It is public, and the service's user must read it.
        for block in blocks:
            digest.update(block)
            file.write(block)
            if file.tell() > MODEL_BYTES:
                break
        if digest.hexdigest() not in SHA256S:
            raise SpeakerModelError(
                f"that is not the CAM++ model, or not all of it: its SHA-256 should be {SHA256S[0]};"
                " nothing was changed"
            )
