"""The sections of the study file. Each setting is declared once, here."""
