"""Exports of bibliographic databases: parsed once, merged, and stored with their references resolved."""
