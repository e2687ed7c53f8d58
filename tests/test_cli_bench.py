"""In a process of its own, since it has the speaker model start threads."""

import json
import subprocess

from fixtures.daemon import EDGEVOICE


def bench(store, *options):
    return subprocess.check_output([*EDGEVOICE, "bench", "--store", store, *options], text=True)


def test_it_times_the_speaker_model(campplus, owner_store):
    figures = json.loads(bench(owner_store, "--json"))
    assert "CAM++" in figures["scorer"]
    assert min(figures["load_ms"], figures["speaker_model_ms"]) > 0


def test_without_the_model_it_names_the_built_in_scorer(owner_store):
    report = bench(owner_store)
    assert "built-in" in report and "CAM++" not in report
