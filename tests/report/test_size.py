"""The page at the size of the published study, from generated tables that compress no better than real ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from citescope.report.page import render_page
from citescope.report.render import render_section
from tests.report.support import count_overlaps, get_print_label_boxes, open_report

PAPER_COUNT, COMMUNITY_COUNT, TOPIC_COUNT, STEP_COUNT, FLOW_COUNT = 900_000, 22_000, 30, 55, 200_000


class EnlargedResults:
    """A real study's results, with its large tables replaced."""

    def __init__(self, results):
        self.manifest, self.summary = results.manifest, results.summary
        self.facts, self.read_facts = results.facts, results.read_facts
        self.tables = {name: results.table(name) for name in results.tables}
        self.random = np.random.default_rng(1)
        spare_count = PAPER_COUNT - 2 * COMMUNITY_COUNT
        sizes = np.sort(self.random.multinomial(spare_count, make_zipf_weights(COMMUNITY_COUNT, 0.85)))[::-1] + 2
        self.topic_of = self.random.choice(TOPIC_COUNT, COMMUNITY_COUNT, p=make_zipf_weights(TOPIC_COUNT, 0.5))
        self.add_papers(self.random.permutation(np.repeat(np.arange(COMMUNITY_COUNT), sizes)))
        self.add_groups({"communities": sizes, "topics": np.bincount(self.topic_of, sizes).astype(int)})
        self.add_profiles()

    def table(self, table, columns=None, filters=None):
        rows = self.tables[table.name]
        rows = rows.filter(pq.filters_to_expression(filters)) if filters else rows
        return rows.select(columns or rows.column_names)

    def has(self, table):
        return getattr(table, "name", table) in self.tables

    def make_phrases(self, count, word_count, separator=" "):
        vocabulary = pa.array(self.random.integers(97, 123, (50_000, 8), np.uint8).view("S8").ravel()).cast(pa.string())
        words = self.random.choice(50_000, (word_count, count), p=make_zipf_weights(50_000, 1.0))
        return pc.binary_join_element_wise(*(vocabulary.take(row) for row in words), separator)

    def enlarge_table(self, name, row_count, /, **columns):
        table = self.tables[name].take(self.random.integers(len(self.tables[name]), size=row_count))
        self.tables[name] = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)

    def add_papers(self, community):
        node = np.arange(PAPER_COUNT)
        ids = pa.array(node * 1000 + self.random.integers(1000, size=PAPER_COUNT)).cast(pa.string())
        columns = {
            "doi": pc.binary_join_element_wise("10.1234/", self.make_phrases(PAPER_COUNT, 1), ids, ""),
            "title": self.make_phrases(PAPER_COUNT, 11),
            "cited_by": self.random.zipf(1.8, PAPER_COUNT).clip(max=50_000),
            "venue": self.make_phrases(10_000, 5).take(self.random.zipf(1.2, PAPER_COUNT) % 10_000),
            "year": self.random.integers(1960, 2020, PAPER_COUNT),
        }
        self.enlarge_table("papers", PAPER_COUNT, node=node, paper_id=ids, component=0 * node, **columns)
        scores = {name: self.random.random(PAPER_COUNT) for name in ("reliability", "confidence")}
        groups = {"community": community, "topic": self.topic_of[community]}
        self.enlarge_table("reliability", PAPER_COUNT, node=node, **groups, **scores)

    def add_groups(self, sizes_by_table):
        variants = self.tables["variants"].to_pylist()
        for order in ("best_case", "worst_case"):
            first = next(row for row in variants if row["experiment"] == order)
            variants += [first | {"variant": f"{order}:{step}", "step": step} for step in range(7, STEP_COUNT + 1)]
        self.tables["variants"] = pa.Table.from_pylist(variants, self.tables["variants"].schema)
        fates, fate_names = [], pa.array(["kept", "thinned", "split", "merged", "gone"])
        for (name, sizes), level in zip(sizes_by_table.items(), ("community", "topic"), strict=True):
            count = len(sizes)
            scores = ("x", "y", "confidence", "robustness", "rerun_robustness", "dependence")
            columns = {key: self.random.random(count) for key in scores}
            columns |= {"topic": self.topic_of, level: np.arange(count), "label": self.make_phrases(count, 5, ", ")}
            self.enlarge_table(name, count, size=sizes, radius=np.sqrt(sizes / PAPER_COUNT) / 4, **columns)
            for row in variants:
                keys = {"variant": pa.repeat(row["variant"], count), "level": pa.repeat(level, count)}
                fate = fate_names.take(self.random.integers(5, size=count))
                survivors = self.random.binomial(sizes, self.random.random())
                fates.append(pa.table(keys | {"group": np.arange(count), "fate": fate, "survivors": survivors}))
        self.tables["fates"] = pa.concat_tables(fates)

    def add_profiles(self):
        topics = np.arange(TOPIC_COUNT)
        self.enlarge_table("topic_trends", TOPIC_COUNT, topic=topics)
        cells = {"topic": topics.repeat(60), "year": np.tile(np.arange(1960, 2020), TOPIC_COUNT)}
        self.enlarge_table("topic_years", 60 * TOPIC_COUNT, papers=self.random.integers(1, 999, 1800), **cells)
        names = {"name": self.make_phrases(2400, 3), "entity": np.arange(2400)}
        self.enlarge_table("leaders", 2400, topic=topics.repeat(80), **names)
        self.enlarge_table("topic_references", 450, topic=topics.repeat(15), reference=self.make_phrases(450, 9))
        paper_ids = self.tables["papers"]["paper_id"][:500]
        self.enlarge_table("cited_references", 500, reference=self.make_phrases(500, 9), paper_id=paper_ids)
        flows = {
            name: self.random.zipf(1.5, FLOW_COUNT) % 999 for name in ("papers", "target_papers", "partner_papers")
        }
        flows |= {
            name: self.random.integers(COMMUNITY_COUNT, size=FLOW_COUNT) for name in ("group", "target", "partner")
        }
        variant = self.tables["variants"]["variant"].take(self.random.integers(2, 9, FLOW_COUNT))
        self.tables["group_flows"] = pa.table({"variant": variant, "level": pa.repeat("community", FLOW_COUNT)} | flows)


def make_zipf_weights(count, exponent):
    weights = np.arange(1, count + 1) ** -exponent
    return weights / weights.sum()


@pytest.mark.slow
def test_the_page_stays_under_ten_megabytes_and_opens(awkward, page, tmp_path):
    results = EnlargedResults(awkward)
    sections = {name: render_section(name, results)["section.html"].decode() for name in ("network", "stability")}
    html = render_page(sections, results)
    assert len(results.tables["variants"]) >= 130
    assert "largest of" not in html
    assert len(html.encode()) < 10_000_000
    open_report(page, html, tmp_path, "#community=21999")
    expect(page.locator("#entry h3")).to_have_text(results.tables["communities"]["label"][-1].as_py())
    assert count_overlaps(get_print_label_boxes(page)) == 0
