"""Names that several modules share."""

DOMAIN = "edgevoice"

CONF_LOCK_KEY = "lock_key"
CONF_PRIVATE_KEY = "private_key"
