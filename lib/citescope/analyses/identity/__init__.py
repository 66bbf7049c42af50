"""Assigns author mentions to people. Its entry point is `resolve.resolve_authors`."""
