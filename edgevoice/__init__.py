"""An offline voice lock."""
