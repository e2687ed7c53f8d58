"""Finds each user's passphrase in a stream, whoever says it."""
