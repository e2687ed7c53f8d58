"""The public keys that a store trusts: of each door's paired controller, and of the store that it mirrors."""

from edgevoice.adapters.store.database import Database, pack


class Peer:
    def __init__(self, database: Database, role: str) -> None:
        self._database = database
        self._role = role

    def key(self) -> bytes | None:
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT role, data FROM peers").fetchall()
        # All are unpacked, so that damage to a role cannot pass for a door that was never paired.
        keys = {role: self._database.unpack(data, role, bytes, "the paired keys") for role, data in rows}
        return keys.get(self._role)

    def set_key(self, key: bytes | None) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute("DELETE FROM peers WHERE role = ?", (self._role,))
            if key:
                connection.execute("INSERT INTO peers VALUES (?, ?)", (self._role, pack(key, self._role)))
