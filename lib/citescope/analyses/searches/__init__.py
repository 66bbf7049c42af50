"""Replicated cold searches of any graph on executors, and the consensus map of a study's reference network."""

from citescope.analyses.searches.reference import get_reference_partition

__all__ = ["get_reference_partition"]
