from pathlib import PurePath

from edgevoice.evaluation.layout import PROTOCOLS, arrange

TRIALS = [
    f"{name}/ann/open/{take:02}.wav"
    for name, takes in {"enroll": range(1, 4), "quiet": range(4, 11), "door": range(4, 11)}.items()
    for take in takes
]


def split(names, protocol="lock"):
    groups, strays = arrange([PurePath(name) for name in names], PROTOCOLS[protocol])
    takes = groups["ann", "open"]
    used = takes.candidates[: takes.most]
    tests = {name: [path.stem for path in paths] for name, paths in takes.tests_after(used).items()}
    return [path.stem for path in used], tests, [note.subject for note in strays]


def test_takes_are_in_the_order_a_person_numbers_them():
    enrolled, tests, _ = split(f"ann/open/Take {take}.wav" for take in (10, 2, 1, 11, 3))
    assert (enrolled, tests) == (["Take 1", "Take 2", "Take 3"], {"test": ["Take 10", "Take 11"]})


def test_the_trials_layout_enrols_its_enroll_set():
    later = ["04", "05", "06", "07", "08", "09", "10"]
    assert split([*TRIALS, "spans.csv"]) == (["01", "02", "03"], {"door": later, "quiet": later}, [])


def test_a_quiet_take_that_enrols_is_never_tested_not_even_as_its_door_copy():
    enrolled, tests, _ = split(TRIALS, "symbolic")
    assert enrolled == ["01", "02", "03", "04", "05"]
    assert tests["quiet"] == tests["door"] == ["06", "07", "08", "09", "10"]


def test_sets_may_number_their_takes_alike():
    names = [f"{name}/ann/open/{take}.wav" for name in ("enroll", "hall", "porch") for take in "123"]
    assert split(names)[1] == {"hall": ["1", "2", "3"], "porch": ["1", "2", "3"]}


def test_files_out_of_place_and_hidden_files_are_strays():
    strays = ["ann/open/._1.wav", "ann/open/old/1.wav", "ann/photo.jpg", "notes.txt"]
    assert split([*strays, "ann/open/1.wav"]) == (["1"], {}, strays)
