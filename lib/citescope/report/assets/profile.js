// A topic's profile: its growth and its rankings.

const TREND_SIGNS = { emerging: "↑ ", fading: "↓ " };
const LEADER_TITLES = { author: "Authors", venue: "Venues", country: "Countries", institution: "Institutions" };
const RANGE_HELP = "Its best and worst rank over the keyword variants and reruns";

const formatTrend = ({ trend }) => `${TREND_SIGNS[trend] ?? ""}${trend}`;
const createNumberColumn = (title, key, help) => ({ title, help, getValue: (row) => row[key], format: formatNumber });
const createRangeColumn = (key) => ({ title: "Rank range", help: RANGE_HELP, getValue: (row) => row[key], className: "unbroken" });

/** Returns a bar for each year of a topic. The `isDetailed` form has the counts and the years as text. */
function createYearBars({ years, counts, recentFrom }, topic, isDetailed = false) {
  const peak = Math.max(1, ...counts[topic]);
  const step = Math.ceil(years.length / 8);
  const bars = counts[topic].map((count, index) => {
    const bar = createElement("i", { className: years[index] >= recentFrom ? "recent" : "", style: `height: ${100 * count / peak}%` });
    if (!isDetailed) return bar;
    bar.title = `${years[index]}: ${formatCount(count, "paper")}`;
    if (count && (years.length <= 30 || count === peak)) bar.dataset.count = formatNumber(count);
    if ((years.length - 1 - index) % step === 0) bar.dataset.year = years[index];
    return bar;
  });
  const ariaLabel = `Papers by year; the peak is ${formatNumber(peak)} in ${years[counts[topic].indexOf(peak)]}`;
  return createElement("div", { className: isDetailed ? "bars detailed" : "bars", role: "img", ariaLabel }, bars);
}

function describeTrend({ trends, recentFrom }, topic) {
  const row = trends[topic];
  const agreement = row.trend_agreement == null ? ""
    : ` ${formatPercent(row.trend_agreement)} of the ${formatNumber(row.variants)} keyword variants and reruns that keep the topic agree.`;
  return `${formatTrend(row)}: ${formatCount(row.recent_papers, "paper")} from ${recentFrom} on and `
    + `${formatNumber(row.earlier_papers)} before, so its share of the map changed by a factor of ${formatDecimal(row.growth)} `
    + `(${formatDecimal(row.low)} to ${formatDecimal(row.high)}).${agreement}`;
}

function listPhraseFacts({ phrases, recentFrom }, topic) {
  const renderRow = (row) => `${row.phrase}: ${formatNumber(row.earlier_papers)} before ${recentFrom}, ${formatNumber(row.recent_papers)} since `
    + `(share × ${formatDecimal(row.growth)}${row.trend_agreement == null ? "" : `; ${formatPercent(row.trend_agreement)} of variants agree`})`;
  return [["emerging", "Rising phrases"], ["fading", "Falling phrases"]].map(([trend, name]) => {
    const rows = phrases.filter((row) => row.topic === topic && row.trend === trend);
    return rows.length ? createFact(name, createLines(rows, renderRow)) : null;
  });
}

function createProfileTables(explorer, topic) {
  const { keyPapers, classics, leaders, rangeNote } = explorer.profiles[topic];
  const { papers } = explorer;
  const rankColumns = [createNumberColumn("Rank", "rank"), createRangeColumn("range")];
  const getPaper = ({ node }) => explorer.findPaper(node);
  // A reference from an export names the first author and the venue; any other one repeats the title.
  const renderKeyPaper = (row) => [
    explorer.createLink("paper", getPaper(row)),
    normalizeText(row.reference).startsWith(normalizeText(papers.title[getPaper(row)]).slice(0, 12))
      ? null : createElement("div", { className: "note" }, row.reference),
  ];
  const keyPaperColumns = [
    ...rankColumns,
    { title: "Title", getValue: (row) => papers.title[getPaper(row)], render: renderKeyPaper },
    { title: "Year", getValue: (row) => papers.year[getPaper(row)], format: (year) => year ?? "–" },
    createNumberColumn("Citations", "citations", "From the selected papers"),
    ...(keyPapers.some((row) => row.times_cited != null) ? [createNumberColumn("From all papers", "times_cited", "As the source counts them")] : []),
    { title: "Confidence", getValue: (row) => papers.confidence[getPaper(row)], format: formatDecimal },
  ];
  const classicColumns = [
    ...rankColumns,
    { title: "Work", getValue: (row) => row.reference, render: (row) => createExternalLink(row.reference, row.url) },
    createNumberColumn("From this topic", "citations", "Papers of this topic that cite it"),
    createNumberColumn("From the field", "field_citations", "Selected papers that cite it"),
  ];
  const leaderColumns = [
    { title: "Name", getValue: (row) => row.name },
    createNumberColumn("Papers", "papers"), createNumberColumn("Rank by papers", "papers_rank"), createRangeColumn("papers_range"),
    createNumberColumn("Citations", "citations", "To those papers, from the selected papers"),
    createNumberColumn("Rank by citations", "citations_rank"), createRangeColumn("citations_range"),
  ];
  return [
    ["Key papers", keyPaperColumns, keyPapers],
    ["Classics: works outside the selection that it cites most", classicColumns, classics],
    ...Object.entries(leaders).map(([kind, rows]) => [LEADER_TITLES[kind], leaderColumns, rows]),
  ].filter(([, , rows]) => rows.length).map((table, index) => createTable(...table, { hasTools: false, note: !index && rangeNote }));
}
