"""The cache of what is derived from each user's takes. A stale or damaged entry is built again."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress

from edgevoice.adapters.store.database import Database, unsealed
from edgevoice.adapters.store.entries import Recipe, User
from edgevoice.adapters.store.records import unpack_model
from edgevoice.adapters.store.user_rows import UserRows
from edgevoice.engines.protocol import Model
from edgevoice.errors import StoreError


class ModelCache:
    def __init__(self, database: Database, rows: UserRows) -> None:
        self._database, self._rows = database, rows

    def derive(
        self, recipe: Recipe, *, cache: bool = False, users: Sequence[User] | None = None
    ) -> dict[str, Model]:
        """The arrays of `users`, or of all. Stale ones are rebuilt and, with `cache`, saved if possible."""
        with self._database.transaction() as connection:
            users = self._rows.listed(connection) if users is None else users
            models = {u.name: unpack_model(data) for u in users if (data := _cached(connection, recipe, u))}
        # Building is slow, so it holds no lock, and users may come and go meanwhile.
        for user in [user for user in users if user.name not in models]:
            with self._database.transaction() as connection:
                takes = self._rows.takes(connection, user.name)
            if takes:
                models[user.name] = recipe.build(takes.enrollment())
                if cache:
                    self._cache(recipe, user, models[user.name])
        return {user.name: models[user.name] for user in users if user.name in models}

    def unbuilt(self, recipes: Sequence[Recipe], users: Iterable[User]) -> set[User]:
        """Those for whom `derive` would be slow."""
        with self._database.transaction() as connection:
            return {user for user in users if not all(_cached(connection, r, user) for r in recipes)}

    def _cache(self, recipe: Recipe, user: User, model: Model) -> None:
        sealed = recipe.sealed(user, model)
        # An upgrade that has only been tried must leave a store that the old release still opens.
        with suppress(StoreError), self._database.transaction(write=True, migrate=False) as connection:
            if self._rows.is_current(connection, user):
                connection.execute("REPLACE INTO models VALUES (?, ?, ?)", (user.name, recipe.slot, sealed))


def _cached(connection: sqlite3.Connection, recipe: Recipe, user: User) -> memoryview | None:
    query = "SELECT data FROM models WHERE user = ? AND slot = ?"
    row = connection.execute(query, (user.name, recipe.slot)).fetchone()
    return unsealed(row[0], recipe.label(user)) if row else None
