"""Seeded synthetic corpora with a planted ground truth."""

from citescope.synth.snapshot import write_snapshot

__all__ = ["write_snapshot"]
