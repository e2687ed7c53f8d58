"""Explains one decision. Only `drawing` needs matplotlib."""
