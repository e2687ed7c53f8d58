"""The lock's own sounds, played on a thread so that listening goes on."""

import io
import logging
import queue
import subprocess
import threading
import time
import wave
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from edgevoice.adapters.devices import find_device, open_stream, portaudio
from edgevoice.adapters.fresh_process import in_fresh_process
from edgevoice.adapters.microphone import uptime_s
from edgevoice.adapters.throttle import Throttle
from edgevoice.errors import AudioError
from edgevoice.events import Cue, Prompt
from edgevoice.settings import Sounds
from edgevoice.values import RATE_HZ, Floats

Clip: TypeAlias = tuple[Floats, int]
"""Audio of shape (frames, channels), and its rate in Hz."""

TONES_HZ = {"accept": (660, 880), "reject": (330, 220), "armed": (1320,), "locked_out": (220, 165, 220, 165)}
NOTE_S = 0.14
LONGEST_SOUND_S = 5
PLAYBACK_LATENCY_S = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Played:
    sound: Cue | Prompt
    ended_s: float
    """The uptime when it had left the speaker, or had failed to."""


def tones(pitches_hz: Sequence[int]) -> Clip:
    time_s = np.arange(round(NOTE_S * RATE_HZ)) / RATE_HZ
    fade = np.minimum(1, np.minimum(time_s, NOTE_S - time_s) / 0.01)
    notes = [0.4 * fade * np.sin(2 * np.pi * pitch_hz * time_s) for pitch_hz in pitches_hz]
    return np.concatenate(notes).astype(np.float32)[:, None], RATE_HZ


def spoken(digits: Sequence[int]) -> Clip:
    """A synthetic voice. The user's own recordings would hand the answer to whoever is at the door."""
    text = " ".join(map(str, digits)).encode()
    command = ["espeak-ng", "--stdout", "-v", "en-us", "-s", "140", "-g", "12"]
    try:
        output = subprocess.run(command, input=text, capture_output=True, check=True, timeout=5).stdout
        with wave.open(io.BytesIO(output)) as file:
            pcm, rate_hz = np.frombuffer(file.readframes(len(output)), "<i2"), file.getframerate()
    except (OSError, subprocess.SubprocessError, wave.Error, EOFError) as error:
        raise AudioError("cannot speak the prompt; try: sudo apt install espeak-ng") from error
    # The answer is heard only from the end of the clip, so it must not end in silence.
    return np.trim_zeros(pcm).astype(np.float32)[:, None] / np.float32(32_768), rate_hz


def cue_clips(settings: Sounds) -> dict[str, Clip]:
    clips = {name: tones(pitches_hz) for name, pitches_hz in TONES_HZ.items()}
    for name in clips:
        if path := getattr(settings, name):
            from edgevoice.adapters.audio_files import read_audio

            # FFmpeg would add 20 MB to the lock for good.
            clips[name] = in_fresh_process(read_audio, path, LONGEST_SOUND_S, failure=AudioError)
    return clips


def play_clip(clip: Clip, name: str | None) -> str:
    """Returns the speaker's name once the clip has left it."""
    import soxr

    audio, clip_rate_hz = clip
    device, sounddevice = find_device("speaker", name), portaudio()

    def at(rate_hz: int) -> Any:
        return sounddevice.OutputStream(
            rate_hz, device=device.index, channels=1, dtype="float32", latency=PLAYBACK_LATENCY_S
        )

    try:
        # Opened for each sound: an open stream would keep the amplifier and the CPU awake.
        with open_stream(device, at) as stream:
            mono = soxr.resample(audio.mean(axis=1), clip_rate_hz, stream.samplerate)
            # Stopping may discard what is still buffered, so silence pushes the sound through first.
            stream.write(np.pad(mono, (0, round(stream.latency * stream.samplerate))))
    except sounddevice.PortAudioError as error:
        raise AudioError(f"the speaker {device.name!r} failed: {error.args[0]}") from error
    return device.name


def play_on_any_speaker(clip: Clip, name: str | None) -> None:
    try:
        play_clip(clip, name)
    except AudioError:
        # PortAudio lists devices once, and listing them again would end capture. A new process
        # sees a speaker that was plugged in since.
        in_fresh_process(play_clip, clip, name, failure=AudioError)


class Loudspeaker:
    """A missing or failing speaker is logged, and never stops the lock."""

    def __init__(self, settings: Sounds) -> None:
        self._name = settings.speaker
        self._clips = cue_clips(settings)
        self._waiting: queue.Queue[tuple[Cue | Prompt, float]] = queue.Queue(maxsize=4)
        self._played: deque[Played] = deque()
        self._throttle = Throttle(log)
        threading.Thread(target=self._run, name="speaker", daemon=True).start()

    def play(self, sound: Cue | Prompt, due_s: float = 0.0) -> bool:
        """Not before that uptime. False if the speaker has hung, and will never report this sound."""
        with suppress(queue.Full):
            self._waiting.put_nowait((sound, due_s))
            return True
        self._throttle.warning("the speaker has stalled; is it unplugged?")
        return False

    def take_played(self, until_s: float) -> list[Played]:
        played = []
        while self._played and self._played[0].ended_s <= until_s:
            played.append(self._played.popleft())
        return played

    def _run(self) -> None:
        while True:
            sound, due_s = self._waiting.get()
            time.sleep(max(0.0, due_s - uptime_s()))
            try:
                clip = spoken(sound.digits) if isinstance(sound, Prompt) else self._clips[sound.sound]
                play_on_any_speaker(clip, self._name)
            except AudioError as error:
                self._throttle.warning(str(error))
            self._played.append(Played(sound, uptime_s()))
