"""Turns a table of author mentions into numbered authors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.identity.anchors import (
    REMOVED,
    EncodedColumn,
    assign_anchors,
    encode_column,
    find_most_frequent,
    match_thesaurus,
)
from citescope.analyses.identity.clustering import Mentions, cluster_mentions
from citescope.analyses.identity.evidence import PaperContext
from citescope.analyses.identity.frequencies import encode_values
from citescope.analyses.identity.names import parse_name
from citescope.analyses.identity.thesaurus import ThesaurusEntry
from citescope.common.arrays import pack_pairs, sort_unique, unpack_pairs
from citescope.schemas.authorships import IdentityCounts

# Values that stand in a byline in place of a name, in lower case and without full stops.
_PLACEHOLDERS = ["", "et al", "etal", "others", "and others", "anonymous", "[anonymous]", "anon", "unknown", "n/a"]
_PLACEHOLDERS += ["[no author name available]", "no author name available", "jr", "sr", "ii", "iii"]
# The priority of a spelling as an author's display name.
_BLANK, _INITIALS_ONLY, _FULL_NAME = range(3)


class IdentityOptions(NamedTuple):
    disambiguate: bool = True
    ignore_case: bool = True
    thesaurus: Sequence[ThesaurusEntry] = ()


class ResolvedAuthors(NamedTuple):
    authors: pa.Table  # name, author_id and orcid. The row index is the author number.
    authorships: pa.Table  # node and author; distinct and sorted.
    spellings: pa.Table  # author, name and papers; sorted.
    counts: IdentityCounts
    unmatched_entries: list[ThesaurusEntry]


def resolve_authors(
    mentions: pa.Table, paper_ids: pa.Array, options: IdentityOptions, load_context: Callable[[], PaperContext]
) -> ResolvedAuthors:
    """Number the authors of a table of `node`, `author_id`, `name`, `short_name` and `orcid`, in name order.

    `load_context` is called only if some mentions have to be clustered.
    """
    nodes = mentions["node"].to_numpy()
    spellings, ids, orcids = (encode_column(mentions[name]) for name in ("name", "author_id", "orcid"))
    normalized = _normalize_names(spellings.values)
    lower_case = encode_column(pc.utf8_lower(normalized))
    is_placeholder = pc.is_in(lower_case.values, pa.array(_PLACEHOLDERS)).to_numpy(zero_copy_only=False)
    is_named = ids.is_present | ~is_placeholder[lower_case.codes][spellings.codes]
    matches = match_thesaurus(options.thesaurus, nodes, [spellings, ids], paper_ids)
    is_kept = is_named & (matches.people != REMOVED)
    spellings, ids, orcids = (column.filter_rows(is_kept) for column in (spellings, ids, orcids))
    nodes, people, is_paper_specific = nodes[is_kept], matches.people[is_kept], matches.is_paper_specific[is_kept]

    linking_orcids = orcids if options.disambiguate else EncodedColumn(pa.array([""]), np.zeros(len(nodes), int))
    anchors, is_fixed = assign_anchors(ids, linking_orcids, people, is_paper_specific)
    priorities = np.where(pc.equal(spellings.values, "").to_numpy(zero_copy_only=False), _BLANK, _FULL_NAME)
    name_codes = (lower_case if options.ignore_case else encode_column(normalized)).codes[spellings.codes]
    if options.disambiguate and not is_fixed.all():
        # A person whom the thesaurus defines only by single papers has exactly those papers.
        is_open = (people < 0) | np.isin(people, people[~is_paper_specific])
        short_names = encode_column(mentions["short_name"].filter(is_kept).filter(is_open))
        all_spellings = pa.concat_arrays([spellings.values, pa.array(matches.names, pa.string())])
        codes = np.where(people < 0, spellings.codes, len(spellings.values) + people)
        open_mentions = Mentions(nodes[is_open], codes[is_open], anchors[is_open], is_fixed[is_open])
        open_labels, has_first_name = _cluster_spellings(open_mentions, all_spellings, short_names, load_context())
        labels = open_labels.max() + 1 + people
        labels[is_open] = open_labels
        priorities = np.minimum(priorities, np.where(has_first_name[: len(priorities)], _FULL_NAME, _INITIALS_ONLY))
    else:
        labels = np.where(anchors >= 0, anchors, anchors.max(initial=0) + 1 + name_codes)

    labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    count = labels.max(initial=-1) + 1
    best_spellings = find_most_frequent(labels, spellings.codes, count, priorities)
    names = spellings.values.take(best_spellings)
    author_ids, author_orcids = (_select_values(labels, column, count) for column in (ids, orcids))
    order = np.lexsort((best_spellings, lower_case.codes[best_spellings]))
    if matches.names:
        replacements = _select_values(labels, EncodedColumn(pa.array(["", *matches.names]), people + 1), count)
        names = pc.coalesce(replacements, names)
        ranks = encode_column(pc.utf8_lower(_normalize_names(names))).codes
        order = order[np.argsort(ranks[order], kind="stable")]
    names = pc.if_else(pc.equal(names, ""), author_ids, names)
    authors = pa.table({"name": names, "author_id": author_ids, "orcid": author_orcids}).take(order)
    numbers = np.empty(count, np.int32)
    numbers[order] = np.arange(count)
    numbers = numbers[labels]

    authorships = pa.table(list(unpack_pairs(sort_unique(pack_pairs(nodes, numbers)))), ["node", "author"])
    keys, paper_counts = np.unique(pack_pairs(numbers, spellings.codes), return_counts=True)
    owners, codes = unpack_pairs(keys)
    name_owners, owned_names = unpack_pairs(sort_unique(pack_pairs(owners, lower_case.codes[codes])))
    has_no_id = authors["author_id"].is_null().to_numpy()
    repeated_names = has_no_id.sum() - len(sort_unique(lower_case.codes[best_spellings[order]][has_no_id]))
    counts = IdentityCounts(
        authors=count,
        authors_by_name=has_no_id.sum(),
        case_variants=0 if options.disambiguate or options.ignore_case else repeated_names,
        authorships=len(authorships),
        repeated_authorships=len(nodes) - len(authorships),
        unnamed_authorships=(~is_named).sum(),
        disambiguated=options.disambiguate,
        merged_authors=(np.bincount(owners) > 1).sum(),
        split_names=(np.bincount(owned_names[has_no_id[name_owners]]) > 1).sum(),
        authors_with_orcid=count - author_orcids.null_count,
        thesaurus_authorships=(people >= 0).sum(),
        ignored_authorships=(is_named & ~is_kept).sum(),
    )
    spelling_table = pa.table({"author": owners, "name": spellings.values.take(codes), "papers": paper_counts})
    return ResolvedAuthors(authors, authorships, spelling_table, counts, matches.unmatched)


def _normalize_names(names: pa.Array) -> pa.Array:
    """Remove the differences that never distinguish people: full stops, spacing and Unicode composition."""
    return pc.replace_substring_regex(pc.utf8_normalize(names, "NFKD"), r"[.\s]+", " ")


def _select_values(labels: np.ndarray, column: EncodedColumn, count: int) -> pa.Array:
    """Return the most frequent non-empty value for each label, or null."""
    is_present = column.is_present
    codes = find_most_frequent(labels[is_present], column.codes[is_present], count)
    return column.values.take(pa.array(codes, mask=codes < 0))


def _cluster_spellings(
    mentions: Mentions, spellings: pa.Array, short_names: EncodedColumn, context: PaperContext
) -> tuple[np.ndarray, np.ndarray]:
    """Return a label per mention, and whether each spelling has a first name. `mentions.names` index `spellings`."""
    used = sort_unique(mentions.names)
    abbreviations = _select_values(mentions.names, short_names, len(spellings)).take(used).to_pylist()
    parsed = list(map(parse_name, spellings.take(used).to_pylist(), abbreviations))
    name_by_spelling, has_first_name = np.zeros(len(spellings), np.int32), np.zeros(len(spellings), bool)
    name_by_spelling[used], has_first_name[used] = encode_values(parsed), [bool(name.first_name) for name in parsed]
    mentions = mentions._replace(names=name_by_spelling[mentions.names])
    return cluster_mentions(mentions, list(dict.fromkeys(parsed)), context), has_first_name
