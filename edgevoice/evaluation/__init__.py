"""Measures engines on a folder of recordings. The caller lists and reads the files."""
