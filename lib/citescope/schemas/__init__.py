"""The tables that analyses publish. Each column is declared once, here."""
