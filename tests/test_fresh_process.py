import pytest

from edgevoice.adapters.fresh_process import in_fresh_process
from edgevoice.errors import ConfigError, StoreError
from edgevoice.signing import parse_key


def test_our_own_error_comes_through_and_a_crash_is_the_callers():
    assert in_fresh_process(parse_key, "ab" * 32, failure=StoreError) == b"\xab" * 32
    with pytest.raises(ConfigError, match="hex digits"):
        in_fresh_process(parse_key, "ab", failure=StoreError)
    with pytest.raises(StoreError, match="status 1: ZeroDivisionError"):
        in_fresh_process(divmod, 1, 0, failure=StoreError)
