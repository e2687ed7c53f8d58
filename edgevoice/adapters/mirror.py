"""Makes one store follow another, through a stream of records like a backup's.

Nothing changes until the whole stream has arrived sound. Then whatever shuts people out is done first, and
each step is safe by itself, so a run that is cut short can simply be repeated.
"""

import dataclasses
import tempfile
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from edgevoice.adapters.backup import SavedUser, built_entries, read_records, write_records
from edgevoice.adapters.store import Store
from edgevoice.errors import EdgevoiceError, StoreError
from edgevoice.events import AttemptPrint
from edgevoice.settings import Access, Settings

_MAGIC = b"edgevoice mirror 1\n"


class _Header(Struct, frozen=True):
    key: bytes
    prints: list[AttemptPrint]


class _Member(Struct, frozen=True):
    user: SavedUser
    retired: list[bytes]


class Mirrored(Struct, frozen=True):
    users: int
    saved: int
    removed: int
    uncounted: list[str]
    """Those whose uses can be spent only at the original's doors."""


def send(store: Store, stream: BinaryIO) -> None:
    header = _Header(store.signer().public_key, store.memory.prints())
    members = (
        _Member(SavedUser.of(store, user), store.retired_prints([user.name])[user.name])
        for user in store.users()
    )
    stream.write(_MAGIC)
    write_records(stream, chain([header], members))


def receive(store: Store, stream: BinaryIO, settings: Settings, overwrite: bool) -> Mirrored:
    # The spool has no name, and lies in the store's folder, so that no voice is left anywhere.
    with tempfile.TemporaryFile(dir=store.directory) as spool:
        header, rules = _spool(stream, spool)
        held = {user.name: user for user in store.users()}
        if store.original.key() != header.key:
            if held and not overwrite:
                raise StoreError(
                    f"the store {store.directory} has users, and is no mirror of that one; "
                    "--replace erases those who are not in it"
                )
            store.original.set_key(header.key)
        removed = [store.remove(name) for name in held if name not in rules]
        for name, (rule, grant) in rules.items():
            if name in held and held[name].with_copied_rule(_local(rule), grant) != held[name]:
                store.copy_rule(name, _local(rule), grant)
        saved = _save_new(store, settings, _members(spool), held)
    store.memory.copy_prints(header.prints)
    store.erase_removed()
    uncounted = [name for name, (rule, _) in rules.items() if _local(rule) != rule]
    return Mirrored(len(rules), saved, len(removed), uncounted)


def _local(rule: Access) -> Access:
    """Two stores cannot share a count, so the uses come along only if a single door could spend them."""
    return replace(rule, uses=0) if rule.uses and len(rule.doors or ()) != 1 else rule


def _spool(stream: BinaryIO, spool: BinaryIO) -> tuple[_Header, dict[str, tuple[Access, str]]]:
    try:
        if stream.read(len(_MAGIC)) != _MAGIC:
            raise StoreError("it is not from `edgevoice mirror --send` of this release")
        records = read_records(stream)
        header = msgspec.msgpack.decode(next(records, b""), type=_Header)
        write_records(spool, map(msgspec.Raw, records))
        return header, {m.user.name: (m.user.rule, m.user.grant) for m in _members(spool)}
    except (EdgevoiceError, msgspec.DecodeError) as error:
        raise StoreError(f"nothing was changed, as the stream cannot be used: {error}") from error


def _members(spool: BinaryIO) -> Iterator[_Member]:
    spool.seek(0)
    for data in read_records(spool):
        member = msgspec.msgpack.decode(data, type=_Member)
        yield replace(member, user=member.user.checked())


def _save_new(store: Store, settings: Settings, members: Iterable[_Member], held: Container[str]) -> int:
    """Gives how many had new takes."""
    retired: dict[str, list[bytes]] = {}

    def new_users() -> Iterator[SavedUser]:
        for member in members:
            if member.user.name not in held or _takes_differ(store, member.user):
                retired[member.user.name] = member.retired
                yield replace(member.user, rule=_local(member.user.rule))

    for entry in built_entries(settings, new_users()):
        store.save_all([dataclasses.replace(entry, retired=retired[entry.user.name])], replace=True)
    return len(retired)


def _takes_differ(store: Store, user: SavedUser) -> bool:
    try:
        return store.stored_takes(user.name) != user.takes
    except StoreError:  # Damaged takes are replaced.
        return True
