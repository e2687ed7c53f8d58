"""The running lock: it joins a source of audio, the pipeline and the guard to the broker and the store."""
