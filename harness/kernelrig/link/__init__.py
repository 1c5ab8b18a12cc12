"""Frames, and the host's side of the protocol in docs/protocol.md."""
