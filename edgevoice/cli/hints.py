"""What a person who was refused could change."""

from edgevoice.values import Hint

ADVICE: dict[Hint, str] = {
    "too_loud": "too loud: stand further back, or lower the microphone's gain",
    "other_talk": "other talk: wait until nobody else is speaking",
    "too_far": "too far: stand closer to the microphone",
    "noisy": "too noisy: stand closer, or wait for quiet",
}
