"""The default engine through the real pipeline."""

import json
import subprocess
from functools import cache

import numpy as np
import pytest
import soundfile
from fixtures.daemon import EDGEVOICE
from fixtures.voices import GUEST, OTHER_PHRASE, OWNER, PHRASE, STRANGER, save, speak
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevoice.engines import appraise, load_digit_checker, load_engine
from edgevoice.engines.fused.encoder import SPEECH, WEIGHTS, shipped_encoder
from edgevoice.engines.fused.phrase.alignment import levels_db
from edgevoice.engines.protocol import Standing
from edgevoice.pipeline import FrontEnd, Verifier, speech_in, utterances_in, verify
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Attempt

SETTINGS = Settings()
ENGINE = load_engine(SETTINGS)
LEAD, TAIL = 11_200, 19_200
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def take_of(audio):
    (utterance,) = utterances_in(SETTINGS.endpoints, audio[:, None], RATE_HZ)
    return utterance


def model_of(recordings):
    return ENGINE.enroll([take_of(audio) for audio in recordings])


@cache
def model(voice=OWNER, text=PHRASE):
    return model_of(speak(text, voice, take) for take in range(3))


def judged(audio, models=None, engine=ENGINE):
    return verify(
        engine.roster(models or {"owner": model()}), speech_in(SETTINGS.endpoints, audio[:, None], RATE_HZ)
    )


def attempts(audio, block=320, models=None):
    """Each attempt's match, and how much had been pushed when it came."""
    front_end = FrontEnd(SETTINGS.endpoints, RATE_HZ, 1)
    judge, found = Verifier(ENGINE.roster(models or {"owner": model()})), []
    for first in [*range(0, len(audio), block), None]:
        speech = front_end.finish() if first is None else front_end.push(audio[first : first + block, None])
        heard = [heard for item in speech for heard in judge.hear(item) if isinstance(heard, Attempt)]
        found += [(attempt.match, len(audio) if first is None else first + block) for attempt in heard]
    return found


def one_after_another(*recordings, pause_s=0.3):
    background = recordings[0][: int(pause_s * RATE_HZ)]
    spoken = [part for audio in recordings for part in (audio[LEAD:-TAIL], background)]
    return np.concatenate([recordings[0][:LEAD], *spoken, recordings[-1][-TAIL:]])


def test_the_weights_fit_in_two_megabytes():
    assert WEIGHTS.stat().st_size <= 2_000_000


def test_voice_and_phrase_must_both_pass():
    owner, stranger = judged(speak(take=4)), judged(speak(voice=STRANGER, take=4))
    other_words = judged(speak(OTHER_PHRASE, take=4))
    assert [match.passed for match in (owner, stranger, other_words)] == [True, False, False]
    assert [match.tried for match in (owner, stranger, other_words)] == [True, True, False]
    assert max(stranger.score, other_words.score) < owner.threshold <= owner.score


@pytest.mark.parametrize(
    "words",
    [
        "open the garden gate",
        "garden gate tonight",
        "open the gate tonight",
        "open the kitchen gate tonight",
        "tonight open the garden gate",
        "open the garden said nobody ever gate tonight",
    ],
)
def test_part_of_the_phrase_never_opens(words):
    assert not judged(speak(words, take=4)).passed


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7, 0.8])
def test_a_recording_that_stops_early_never_opens(share):
    audio = speak(take=4)
    match = judged(audio[: LEAD + int(share * (len(audio) - LEAD - TAIL))])
    assert match is None or not match.passed


def test_the_accept_comes_as_the_phrase_ends():
    audio = speak(take=4)
    ((match, pushed),) = attempts(audio)
    assert match.passed
    assert -0.15 < (pushed - (len(audio) - TAIL)) / RATE_HZ < 0.25


def test_the_listener_expects_the_ending_and_not_other_talk():
    def expectant(audio):
        front_end, judge = (
            FrontEnd(SETTINGS.endpoints, RATE_HZ, 1),
            Verifier(ENGINE.roster({"": model()})),
        )
        for item in front_end.push(audio[: -TAIL - 5000, None]):
            judge.hear(item)
        return judge.expectant

    assert expectant(speak(take=4))
    assert not expectant(speak(OTHER_PHRASE, take=4))


@pytest.mark.parametrize("sentences", [1, 5, 6, 7])
def test_the_phrase_is_found_after_other_talk_and_across_the_length_cap(sentences):
    talk = [speak(OTHER_PHRASE, STRANGER, take) for take in range(sentences)]
    assert [match.passed for match, _ in attempts(one_after_another(*talk, speak(take=4)), 4000)] == [True]


def test_each_saying_in_one_breath_is_one_attempt():
    sayings = [speak(voice=voice, take=4) for voice in (STRANGER, STRANGER, OWNER, STRANGER)]
    assert [match.passed for match, _ in attempts(one_after_another(*sayings), 4000)] == [
        False,
        False,
        True,
        False,
    ]


def test_a_pause_before_the_last_word_does_not_split_a_failed_try():
    parts = [speak(words, GUEST, 4) for words in ("open the garden gate", "tonight")]
    audio = one_after_another(*parts, pause_s=0.5)
    ((match, _),) = attempts(audio, 4000)
    assert match.end > len(audio) - TAIL - 0.7 * RATE_HZ


@settings(max_examples=12)
@given(st.integers(50, 60_000))
def test_block_size_changes_no_match(block):
    audio = one_after_another(speak(voice=STRANGER, take=4), speak(take=4))
    assert [match for match, _ in attempts(audio, block)] == [
        match for match, _ in attempts(audio, len(audio))
    ]


def test_speech_drowned_in_noise_is_poor_audio():
    audio = speak(take=4)
    noise = np.random.default_rng(0).normal(0, 3 * audio[LEAD:-TAIL].std(), len(audio)).astype(np.float32)
    noise[:LEAD] = noise[-TAIL:] = 0
    match = judged(audio + noise)
    assert match.reason == "poor_audio"
    assert match.score < match.threshold


def threshold(models, security="standard", **standings):
    roster = load_engine(Settings(security=security)).roster(models).under(standings)
    return verify(roster, speech_in(SETTINGS.endpoints, speak(take=4)[:, None], RATE_HZ), "owner").threshold


def test_the_bar_rises_with_the_level_of_the_lock_or_the_user():
    alone = {"owner": model()}
    assert threshold(alone, "relaxed") < threshold(alone) < threshold(alone, "strict")
    assert threshold(alone, "relaxed", owner=Standing("strict")) == threshold(alone, "strict")


def test_the_bar_rises_only_for_those_who_share_the_phrase_and_may_enter():
    alone = {"owner": model()}
    assert threshold(alone | {"guest": model(GUEST, OTHER_PHRASE)}) == threshold(alone)
    shared = alone | {"guest": model(GUEST)}
    assert threshold(shared, guest=Standing(lapsed=True)) == threshold(alone) < threshold(shared)
    assert threshold(shared) < threshold(shared | {"third": model(GUEST)})
    assert judged(speak(take=4), shared).sharers == ("guest",)


def test_credit_adds_to_the_voice_and_never_excuses_the_words():
    def scored(text, credit):
        roster = ENGINE.roster({"owner": model()}).under({"owner": Standing(credit=credit)})
        return verify(roster, speech_in(SETTINGS.endpoints, speak(text, take=4)[:, None], RATE_HZ))

    assert scored(PHRASE, 0.5).score == pytest.approx(scored(PHRASE, 0).score + 0.5)
    assert not scored("open the kitchen gate tonight", 50).passed


@pytest.mark.parametrize(("hint", "gain", "noise"), [(None, 1, 0), ("too_loud", 12, 0), ("noisy", 1, 0.5)])
def test_a_try_says_what_spoilt_it(hint, gain, noise):
    audio = speak(voice=STRANGER, take=4)
    hiss = np.random.default_rng(0).normal(0, noise * audio[LEAD:-TAIL].std(), len(audio))
    match = judged(np.clip(gain * audio + hiss, -1, 1).astype(np.float32))
    assert (match.hint, match.reason) == (hint, "poor_audio" if hint == "too_loud" else "no_match")


def test_users_who_share_a_phrase_are_told_apart():
    voices = [OWNER, STRANGER, GUEST, "en-us+f2", "en-us+m1", "en+f5"]
    models = {voice: model(voice) for voice in voices}
    assert [judged(speak(voice=voice, take=4), models).user for voice in voices] == voices


def test_advice_on_short_monotonous_and_mixed_takes():
    def advice(*texts):
        return appraise(SETTINGS, [take_of(speak(text, take=take)) for take, text in enumerate(texts)])

    assert advice(*["yes"] * 3).too_short
    assert advice(*["la la la la la la"] * 3).too_short
    assert advice(*[PHRASE] * 3)[1:] == (False, "fair", (), (), ())
    assert advice(*[f"{PHRASE} and {OTHER_PHRASE}"] * 3).strength == "strong"
    mixed = [take_of(speak(voice=voice, take=take)) for take, voice in enumerate([OWNER, STRANGER, OWNER])]
    assert appraise(SETTINGS, mixed).other_voice == (1,)
    assert advice(PHRASE, OTHER_PHRASE, PHRASE).hopeless_takes == (1,)


@pytest.mark.parametrize(
    ("voice", "said", "passes"),
    [
        (OWNER, [7, 2, 9, 4], True),
        (STRANGER, [7, 2, 9, 4], False),
        (OWNER, [7, 2, 5, 4], False),
        (OWNER, [2, 7, 9, 4], False),
        (OWNER, [7, 2, 9], False),
        (OWNER, [7, 2, 0, 9, 4], False),
        (OWNER, [1, 3, 7, 2, 9, 4], False),
    ],
)
def test_a_challenge_wants_those_digits_in_that_voice(voice, said, passes):
    checker = load_digit_checker(SETTINGS)
    digits = checker.enroll([[take_of(speak(name, take=take)) for take in range(3)] for name in DIGITS])
    answer = one_after_another(*(speak(DIGITS[digit], voice, 4) for digit in said), pause_s=0.2)
    assert checker.check(digits, [7, 2, 9, 4], take_of(answer).samples, "standard") == passes


def test_bench_times_an_enrolled_user(tmp_path):
    takes = [save(tmp_path / f"{take}.wav", speak(take=take)) for take in range(3)]
    store = ["--store", tmp_path / "store"]
    subprocess.run([*EDGEVOICE, "enroll", "owner", *takes, *store], check=True)
    before = (tmp_path / "store" / "edgevoice.db").read_bytes()
    figures = json.loads(subprocess.check_output([*EDGEVOICE, "bench", "--json", *store]))
    assert (figures["engine"], figures["users"]) == ("fused", 1)
    assert min(figures["decision_ms"], figures["listening_percent"], figures["peak_memory_mb"]) > 0
    assert (tmp_path / "store" / "edgevoice.db").read_bytes() == before


@pytest.mark.parametrize(
    ("scorer", "least_quiet", "least"), [("builtin", 5 / 6, 2 / 3), ("campplus", 0.9, 0.75)]
)
def test_real_owners_enter_and_nobody_else(trials, request, scorer, least_quiet, least):
    if scorer == "campplus":
        request.getfixturevalue("campplus")
    engine, owners, others = load_engine(SETTINGS), {"quiet": [], "door": []}, []
    for speaker in ("ar01", "ar03", "zh02"):
        folder = min((trials / "enroll" / speaker).iterdir())
        models = {speaker: engine.enroll([take_of(read(path)) for path in sorted(folder.iterdir())])}
        for path in trials.glob(f"[qd]*/{speaker[:2]}*/*/0[4-7].wav"):
            match, own = judged(read(path), models, engine), path.parts[-3:-1] == (speaker, folder.name)
            (owners[path.parts[-4]] if own else others).append(bool(match and match.passed))
    assert np.mean(owners["quiet"]) >= least_quiet
    assert np.mean([*owners.values()]) >= least
    assert len(others) > 200
    assert not any(others)


def test_the_encoder_hears_a_fluent_sentence_as_speech(corpus):
    gauges = []
    for path in sorted(corpus.glob("studio/sentences/*/*-01.flac")):
        audio = read(path)
        rows = shipped_encoder().encode(audio)
        gauges.append(rows[levels_db(audio, len(rows)) > -12, SPEECH].mean())
    assert np.mean(gauges) > 0.9


def test_an_hour_of_talk_neither_opens_nor_locks_out(trials, corpus):
    folders = sorted(trials.glob("enroll/*/*"))
    models = {f"{n}": model_of(read(path) for path in sorted(f.iterdir())) for n, f in enumerate(folders)}
    talk = np.concatenate([read(path) for path in sorted(corpus.parent.glob("train/voices/ls-*"))])
    tries = [match for match, _ in attempts(talk, RATE_HZ, models)]
    assert len(talk) > 3600 * RATE_HZ
    assert len(tries) <= 1
    assert not any(match.passed for match in tries)
