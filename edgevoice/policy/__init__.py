"""Who may enter, and when. No I/O and no clock: time comes in as `Now`, and events go out."""
