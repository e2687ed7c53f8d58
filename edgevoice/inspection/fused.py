"""Findings of the default engine."""

import numpy as np

from edgevoice.engines.fused.calibration import shipped_calibration
from edgevoice.engines.fused.rows import Frames
from edgevoice.inspection.findings import Findings, Gauge, Judged, Warp
from edgevoice.values import RATE_HZ

GAUGE_SCALE = 10


def findings_of(judged: Judged[Frames]) -> Findings:
    match = judged.match
    explanation = judged.roster.explain(judged.features, match.user)
    finding, times_s = explanation.finding, np.array(explanation.positions) / RATE_HZ
    blamed = "phrase" if finding.phrase_score < 0 else "voice"
    if match.reason == "poor_audio":
        fault = "the audio is too noisy to judge safely"
    elif blamed == "phrase":
        fault = "the words do not match the passphrase"
    elif finding.voice_score < match.threshold:
        fault = "the phrase is right, but the voice is not close enough to the enrolled takes"
    else:
        fault = "too little of what matched is clearly speech"
    # The rows that precede the encoder's delay all describe the first position.
    first = int(np.flatnonzero(times_s == times_s[0])[-1])
    warp = Warp(
        explanation.costs[:, first:],
        (times_s[0], times_s[-1]),
        times_s[finding.path],
        np.linspace(0, 100, len(finding.path)),
        {"phrase": 1 - explanation.phrase_similarity, "voice": 1 - explanation.voice_similarity},
        blamed,
    )
    gauges = [
        Gauge("phrase", finding.phrase_score, 0, GAUGE_SCALE),
        Gauge("voice", finding.voice_score, match.threshold, GAUGE_SCALE),
    ]
    if match.reason == "poor_audio":
        gauges.append(Gauge("clarity", finding.evidence.clarity, shipped_calibration().least_clarity, 0.2))
    return Findings(gauges, fault, warp)
