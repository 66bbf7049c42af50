"""Builds the exports stage: parses the files in parallel, then merges duplicates and resolves references."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.sources.contract import Content
from citescope.sources.exports import duplicates, formats
from citescope.sources.exports.parts import FileSummary, parse_part
from citescope.sources.exports.resolver import RULES, Resolver
from citescope.sources.exports.stored import MERGED_PREFIX, ExportFacts, Part, PartFacts, decode_references
from citescope.sources.table import files
from citescope.sources.table.cells import unpack_lists
from citescope.sources.table.source import TableSource, TableSplit, reject_shared_ids
from citescope.spark.cluster import Cluster
from citescope.storage.stages import StageWriter

MAX_RECORDS = 3_000_000  # The driver holds the keys of every record.
_PARSED_BYTES_PER_SECOND = 20e6
_MERGED_PART_RECORDS = 20_000
_FORMATS = {export_format.name: export_format for export_format in (*formats.EXPORT_FORMATS, formats.TABLE)}


def build_stage(cluster: Cluster, sources: Sequence[TableSource], writer: StageWriter) -> None:
    groups = [(source, splits) for source in sources for splits in _group_splits(source.list_splits(Content.PAPERS))]
    jobs = [(Part(writer.directory, writer.scratch, f"{index:05}"), *group) for index, group in enumerate(groups)]
    sizes = [sum(split.cost for split in splits) for _, splits in groups]
    costs = [size / _PARSED_BYTES_PER_SECOND for size in sizes]
    results = cluster.map(parse_part, jobs, label="Parsing exports", costs=costs)
    summaries = [summary for result in results for summary in result]
    rejections = [(rejected.rows, rejected.reason) for summary in summaries for rejected in summary.rejections]
    counts = np.array([summary.record_count for summary in summaries])
    if not counts.sum() or sum(rows for rows, _ in rejections) > counts.sum():
        raise InputError(rejections[0][1] if rejections else f"{summaries[0].file} has no records. Export it again.")
    if counts.sum() > MAX_RECORDS:
        raise InputError(f"The exports hold more than {MAX_RECORDS:,} records, the limit. Use fewer files.")

    filled = [index for index, result in enumerate(results) if any(summary.record_count for summary in result)]
    # An origin is one export format of one source. Origins are numbered in order of preference.
    origin_names = [
        (sources.index(job[1]), summary.format_name)
        for job, result in zip(jobs, results, strict=True)
        for summary in result
    ]
    ordered_names = sorted(set(origin_names), key=lambda name: (name[0], list(_FORMATS).index(name[1])))
    origins = np.array([ordered_names.index(name) for name in origin_names])
    corpus = _Corpus([jobs[index][0] for index in filled], np.repeat(origins, counts))
    record_files = np.repeat(np.arange(len(summaries)), counts)
    corpus.check_shared_ids(summaries, record_files)
    tallies = sum((summary.tallies for summary in summaries), corpus.link())
    parts = [PartFacts(name=jobs[index][0].name, size=sizes[index]) for index in filled]
    writer.write_facts(
        ExportFacts(
            parts=[*parts, *corpus.write_merged_papers()],
            columns=sorted(set().union(*(summary.columns for summary in summaries))),
            tallies={name: count for name, count in tallies.items() if not name.startswith("scopus_lists")},
            rejections=rejections,
            gaps=list(_find_gaps(summaries, origins, record_files, corpus)),
            cautions=list(_list_cautions(summaries)),
            notes=list(_list_notes(tallies)),
            reference_help=" ".join(dict.fromkeys(_FORMATS[name].reference_help for _, name in ordered_names)),
        )
    )


def _group_splits(splits: list[TableSplit]) -> list[list[TableSplit]]:
    groups: list[list[TableSplit]] = []
    size = float("inf")
    for split in splits:
        if (size := size + split.cost) > files.RANGE_BYTES:
            groups.append([])
            size = split.cost
        groups[-1].append(split)
    return groups


class _Corpus:
    """The keys of all records, in the order of `parts`."""

    def __init__(self, parts: list[Part], origins: np.ndarray) -> None:
        tables = [part.read_keys("records") for part in parts]
        bounds = np.cumsum([0, *map(len, tables)])
        self.rows = {part: slice(start, end) for part, start, end in zip(parts, bounds, bounds[1:], strict=False)}
        table = pa.concat_tables(tables)
        self.ids = table["id"].combine_chunks()
        self.records = {name: table[name].to_numpy() for name in table.column_names if name != "id"}
        self.records |= {"origin": origins, "id_rank": pc.rank(self.ids, tiebreaker="dense").to_numpy()}
        ranking = duplicates.rank_records(self.records)
        self.papers, self.ranks = duplicates.find_papers(self.records, ranking), np.argsort(ranking)
        self.is_copy = np.bincount(self.papers, minlength=len(table))[self.papers] > 1
        by_length = np.lexsort((self.ranks, -self.records["reference_count"]))
        self.is_fullest = np.zeros(len(table), bool)
        self.is_fullest[by_length[np.unique(self.papers[by_length], return_index=True)[1]]] = True

    def check_shared_ids(self, summaries: list[FileSummary], record_files: np.ndarray) -> None:
        """A database's ids are unique, but those of generic tables may not be."""
        is_table = np.array([summary.format_name == "table" for summary in summaries])[record_files]
        if (is_table & self.is_copy).any():
            titles = pa.concat_tables(part.papers.read_table(["id", "title"]) for part in self.rows)
            names = pa.array([summary.file for summary in summaries]).take(record_files)
            reject_shared_ids(titles.append_column("file", names).filter(self.is_copy))

    def link(self) -> Counter[str]:
        """Write each part's `targets` and `copies`. Return the number of references that each rule resolved."""
        all_references = (references for part in self.rows for references in part.read_keys("references"))
        resolver, counts = Resolver(self.records, self.papers, all_references), np.zeros(len(RULES) + 1, int)
        targets, spellings, wrong_doi_count = [], [], 0
        for part, rows in self.rows.items():
            references = part.read_keys("references")
            papers, rules, works, has_wrong_doi = map(
                np.concatenate, zip(*map(resolver.resolve, references), strict=True)
            )
            citing, indices = unpack_lists(part.papers.read_table(["references"])["references"].combine_chunks())
            uses = np.bincount(indices.to_numpy()[self.is_fullest[rows][citing]], minlength=len(papers))
            counts += np.bincount(rules, uses, len(counts)).astype(int)
            wrong_doi_count += int(uses[has_wrong_doi].sum())
            targets.append((papers, np.where(papers < 0, works, self.records["id_key"][papers]), has_wrong_doi))
            spellings.append(np.stack([np.concatenate([keys.label for keys in references]), uses.astype(np.uint64)]))
            merged_into = self.ids.take(pa.array(self.papers[rows], mask=~self.is_copy[rows]))
            is_superseded = self.papers[rows] != np.arange(rows.start, rows.stop)
            part.copies.write_table(pa.table({"merged_into": merged_into, "is_superseded": is_superseded}))
        is_label = _select_labels(
            np.concatenate([works for _, works, _ in targets]), *np.concatenate(spellings, axis=1)
        )
        for part, (papers, works, has_wrong_doi) in zip(self.rows, targets, strict=True):
            columns = {
                "paper_id": self.ids.take(pa.array(papers, mask=papers < 0)),
                "key": pa.array(works, mask=(papers >= 0) | (works == 0)),
                "has_wrong_doi": has_wrong_doi,
                "is_label": is_label[: len(papers)],
            }
            part.targets.write_table(pa.table(columns))
            is_label = is_label[len(papers) :]
        names = [*(f"references_resolved_by_{rule}" for rule in RULES), "references_unresolved"]
        tallies = Counter(dict(zip(names, counts.tolist(), strict=True)))
        tallies["references_with_wrong_doi"] = wrong_doi_count
        tallies["papers_in_several_sources"] = len(
            np.unique(self.papers[self.records["origin"] != self.records["origin"][self.papers]])
        )
        return tallies

    def write_merged_papers(self) -> Iterator[PartFacts]:
        """Write one row for each paper that has several records, as further parts."""
        tables = []
        for part, rows in self.rows.items():
            if self.is_copy[rows].any():
                table = part.papers.read_table().filter(self.is_copy[rows])
                references = decode_references(table["references"], part.read_cited_ids())
                table = table.drop_columns("references").append_column("references", references)
                tables.append(table.append_column("row", pa.array(np.flatnonzero(self.is_copy[rows]) + rows.start)))
        part_count = -(-int(self.is_copy.sum()) // _MERGED_PART_RECORDS)
        for index in range(part_count):
            records = pa.concat_tables(
                table.filter(self.papers[table["row"].to_numpy()] % part_count == index) for table in tables
            )
            rows = records["row"].to_numpy()
            order = np.lexsort((self.ranks[rows], self.papers[rows]))
            records, rows = records.drop_columns("row").take(order), rows[order]
            merged = duplicates.merge_records(records, self.papers[rows], self.is_fullest[rows], self.ids)
            part = replace(next(iter(self.rows)), name=f"{MERGED_PREFIX}{index:05}")
            part.papers.write_table(merged)
            yield PartFacts(name=part.name, size=merged.nbytes)


def _select_labels(works: np.ndarray, labels: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Mark one reference for each work: its most used spelling, whatever the order of the files."""
    _, first, spellings = np.unique(labels, return_index=True, return_inverse=True)
    scores = np.bincount(spellings, uses).astype(np.uint64) << np.uint64(40) | labels[first] >> np.uint64(24)
    distinct_works, work_indices = np.unique(works[first], return_inverse=True)
    best = np.zeros(len(distinct_works), np.uint64)
    np.maximum.at(best, work_indices, scores)
    is_label = np.zeros(len(works), bool)
    is_label[first[scores == best[work_indices]]] = True
    return is_label & (works > 0)


def _find_gaps(
    summaries: list[FileSummary], origins: np.ndarray, record_files: np.ndarray, corpus: _Corpus
) -> Iterator[str]:
    """Describe the files that lack a column that other files of their origin have."""
    for column, measure in (("references", "reference_count"), ("abstract", "abstract_length")):
        complete_files = {summary.file for summary in summaries if column in summary.columns}
        has_column = np.array([summary.file in complete_files for summary in summaries])
        is_incomplete = ~has_column & np.isin(origins, origins[has_column])
        is_affected = is_incomplete[record_files] & ~np.isin(corpus.papers, corpus.papers[corpus.records[measure] > 0])
        if column == "references":
            is_affected &= corpus.records["may_cite"]
        else:  # Tagged text has no header, so a file of papers without abstracts would look incomplete.
            is_affected &= np.array([summary.format_name != "wos" for summary in summaries])[record_files]
        if is_affected.any():
            summary = summaries[record_files[is_affected][0]]
            fix = _FORMATS[summary.format_name].reference_help if column == "references" else "Export all alike."
            paper_count = len(np.unique(corpus.papers[is_affected]))
            yield (
                f"Only some of the exports have the {column} column: {summary.file} lacks it, so {paper_count:,} of "
                f"the papers would seem to have no {column}. {fix}"
            )


def _list_cautions(summaries: list[FileSummary]) -> Iterator[str]:
    citing_sources = {summary.source_name for summary in summaries if "references" in summary.columns}
    for name in sorted({summary.source_name for summary in summaries} - citing_sources) if citing_sources else ():
        yield f"The source {name!r} has no references column, so papers that only it holds may seem to cite nothing."
    cut = [
        summary
        for summary in summaries
        if 2 * summary.tallies["scopus_lists_of_ten"] > max(summary.tallies["scopus_lists"], 9)
    ]
    if cut:
        yield (
            f"The reference lists look truncated: {sum(summary.tallies['scopus_lists_of_ten'] for summary in cut):,} "
            f"papers list exactly ten references, as in {cut[0].file}, so citations are missing. Export from Scopus "
            "again, or add another database's export under [[source.merge]]."
        )


def _list_notes(tallies: Counter[str]) -> Iterator[str]:
    if merged := tallies["papers_in_several_sources"]:
        yield f"Papers that occur in several sources, and were merged: {merged:,}."
    resolved = {description: tallies[f"references_resolved_by_{rule}"] for rule, description in RULES.items()}
    if total := sum(resolved.values()) + tallies["references_unresolved"]:
        rules = "; ".join(f"{count:,} by {description}" for description, count in resolved.items() if count)
        share = f"Cited references that name a paper in the export: {sum(resolved.values()):,} of {total:,}"
        yield f"{share} ({rules})." if rules else f"{share}."
