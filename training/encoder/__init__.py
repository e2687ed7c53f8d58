"""Trains the encoder on the train split."""
