"""Exact tests of fit, by Markov chains over everything that shares the data's sufficient statistics."""
