"""Signal processing: blocks in, values out, the same for any block size."""
