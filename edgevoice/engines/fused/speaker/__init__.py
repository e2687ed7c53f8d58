"""Tells whether the voice that said a passphrase is its owner's."""
