"""Builds the stored network from a source: selection, versions, references, edges and components."""
