from fixtures.stores import outcome, take_files

from edgevoice.adapters.store import Store


def test_a_removed_user_is_unlisted_and_cannot_enter(cli, owner_store, tmp_path):
    (row,) = cli("users", "--json", "--store", owner_store).rows
    assert (row["user"], row["takes"], row["digits"]) == ("owner", 3, False)
    assert "did you mean 'owner'" in cli("remove", "ownre", "--store", owner_store).err
    assert cli("remove", "Owner", "--store", owner_store).out == "Removed owner.\n"
    assert cli("users", "--store", owner_store).out == ""
    done = cli("verify", *take_files(tmp_path, takes=[3]), "--store", owner_store)
    assert done.status == 2 and "nobody is enrolled" in done.err


def test_listing_makes_no_store(cli, tmp_path):
    assert cli("users", "--store", tmp_path / "none").status == 0
    assert not (tmp_path / "none").exists()


def test_a_schedule_for_a_misspelt_name_is_pointed_out(cli, owner_store, tmp_path):
    (tmp_path / "a.yaml").write_text("access: {Ownre: {hours: mon}}")
    done = cli("users", "--store", owner_store, "--config", tmp_path / "a.yaml")
    assert "'Ownre', who is not enrolled; did you mean 'owner'" in done.err


def test_history_lists_and_filters_decisions(cli, owner_store):
    Store(owner_store).memory.record([outcome("owner", "1"), outcome(None, "2"), outcome("owner", "3")])

    def listed(*args):
        return [row["id"] for row in cli("history", "--json", "--store", owner_store, *args).rows]

    assert (listed(), listed("--last", 2), listed("--user", "owner")) == (
        ["1", "2", "3"],
        ["2", "3"],
        ["1", "3"],
    )
    lines = cli("history", "--store", owner_store).out.splitlines()
    assert lines[1].split() == ["2030-01-02T03:04:05Z", "reject", "1.50", "no_match"]
