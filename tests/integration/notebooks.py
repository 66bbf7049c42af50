"""Runs a notebook cell by cell, with stand-ins for the objects that only Databricks provides."""

from types import SimpleNamespace

import pandas as pd

from tests.integration.support import ROOT


def run_notebook(name, spark, **widget_values):
    """Return the tables and the pages that the notebook displays."""
    widgets, tables, pages = {}, [], []

    def declare_widget(name, default, label):
        widgets[name] = str(widget_values.pop(name, default))

    namespace = {
        "spark": spark,
        "dbutils": SimpleNamespace(widgets=SimpleNamespace(text=declare_widget, get=widgets.__getitem__)),
        "display": lambda frame: tables.append(frame if isinstance(frame, pd.DataFrame) else frame.toPandas()),
        "displayHTML": pages.append,
    }
    source = (ROOT / "notebooks" / f"{name}.py").read_text()
    assert source.startswith("# Databricks notebook source\n")
    for index, cell in enumerate(source.split("\n# COMMAND ----------\n")):
        exec(compile(cell, f"{name}, cell {index}", "exec"), namespace)
    assert not widget_values and spark.range(3).count() == 3
    return tables, pages
