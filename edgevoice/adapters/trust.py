"""Which lock a subscriber believes."""

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store.database import Database
from edgevoice.adapters.store.key import load_signer
from edgevoice.errors import StoreError
from edgevoice.settings import Settings
from edgevoice.signing import parse_key


def trusted_key(settings: Settings, given: str | None) -> bytes:
    """The public key that was `given`, or else that of the store on this machine."""
    if given is not None:
        return parse_key(given)
    directory = store_path(settings)
    try:
        if not Database(directory, wait_s=0).exists():
            raise StoreError(f"there is no store at {directory}")
        return load_signer(directory).public_key
    except StoreError as error:
        raise StoreError(
            f"decisions cannot be checked without the lock's key ({error}): "
            "give --store, or give --key what `edgevoice key` prints on the lock"
        ) from error
