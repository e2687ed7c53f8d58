"""Trains and calibrates the fused engine. Not installed with the package."""
