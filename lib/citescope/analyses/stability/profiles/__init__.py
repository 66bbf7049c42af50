"""Profiles of the field and its topics: growth, key papers, classics and leaders, each with its robustness."""
