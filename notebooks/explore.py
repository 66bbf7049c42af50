# Databricks notebook source
# MAGIC %md
# MAGIC # Explore a finished study
# MAGIC Reads the output of `citescope stability` or `citescope refresh`, and computes nothing again.

# COMMAND ----------

# MAGIC %pip install --quiet /Volumes/main/default/citescope/citescope-0.2.0-py3-none-any.whl

# COMMAND ----------

dbutils.widgets.text("output", "/Volumes/main/default/citescope/results", "Output directory")
dbutils.widgets.text("keyword", "", "Keyword (empty: the one that takes most papers)")
dbutils.widgets.text("community", "0", "Community (0 is the largest)")

# COMMAND ----------

import citescope

results = citescope.open_results(dbutils.widgets.get("output"))
print(*results.summary("stability"), f"Tables: {', '.join(results.tables)}", sep="\n")

# COMMAND ----------

# MAGIC %md
# MAGIC ## What happens to each community without the keyword

# COMMAND ----------

verdicts = results.verdicts.query("level == 'community'").set_index("keyword")
keyword = dbutils.widgets.get("keyword").strip() or verdicts.coverage.idxmin()
if keyword not in verdicts.index:
    raise citescope.InputError(f"The study has no keyword {keyword!r}. It has: {', '.join(verdicts.index)}.")
filters = [("variant", "=", verdicts.variant[keyword]), ("level", "=", "community")]
fates = results.table("fates", filters=filters).to_pandas()
fates = fates.merge(results.communities, left_on="group", right_on="community")
display(fates[["variant", "community", "label", "size", "survivors", "fate", "overlap"]])

# COMMAND ----------

# MAGIC %md
# MAGIC ## The papers of one community

# COMMAND ----------

papers = results.to_spark(spark, "papers")
reliability = results.to_spark(spark, "reliability")
members = reliability.where(reliability.community == int(dbutils.widgets.get("community")))
display(
    members.join(papers, "paper_id")
    .select("paper_id", "title", "year", "cited_by", "reliability")
    .orderBy("cited_by", ascending=False)
)

# COMMAND ----------

if "history" in results.tables:
    display(results.history[["snapshot", "papers", "added", "removed", "nmi", "rerun_nmi", "born", "died"]])

# COMMAND ----------

displayHTML(results.page)
