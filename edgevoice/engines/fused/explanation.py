"""Why a trial went as it did."""

import numpy as np

from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.encoder import unit
from edgevoice.engines.fused.trial import LEAST_SNR, Trial
from edgevoice.explanation import Explanation, Gauge, Warp
from edgevoice.values import RATE_HZ

GAUGE_SCALE = 10


def explain(trial: Trial) -> Explanation:
    match, candidate, encoder = trial.match(), trial.candidate, trial.enrolled.phrases.encoder
    model, rows, path = trial.enrolled.models[candidate.user], candidate.rows, candidate.path
    # Another voice lowers the final score of the right words too.
    judged = trial.phrase_score if trial.voice_score < match.threshold else trial.final_phrase_score
    blamed = "phrase" if judged < 0 else "voice"
    drowned = candidate.measures["snr"] < LEAST_SNR
    if match.reason == "poor_audio":
        fault = f"the audio is too {'noisy' if drowned else 'loud'} to judge safely"
    elif blamed == "phrase":
        fault = "the words do not match the passphrase"
    elif trial.voice_score < match.threshold:
        fault = "the phrase is right, but the voice is not close enough to the enrolled takes"
    else:
        fault = "too little of what matched is clearly speech"
    times_s = (candidate.end - FRAME * np.arange(len(rows), 0, -1)) / RATE_HZ
    costs = 1 - model["phrase"] @ rows[:, encoder.phrase].T
    path_costs = {
        "phrase": costs[np.arange(len(path)), path],
        "voice": 1
        - np.vecdot(model.get("wide.voice", model["narrow.voice"]), unit(rows[path, encoder.voice])),
    }
    percent = np.linspace(0, 100, len(path))
    gauges = [
        Gauge("phrase", judged, 0, GAUGE_SCALE),
        Gauge("voice", trial.voice_score, match.threshold, GAUGE_SCALE),
    ]
    if drowned:
        gauges.append(Gauge("SNR", candidate.measures["snr"], LEAST_SNR, 0.2))
    warp = Warp(costs, (times_s[0], times_s[-1]), times_s[path], percent, path_costs, blamed)
    return Explanation(gauges, fault, warp)
