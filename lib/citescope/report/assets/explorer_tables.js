// The tables of papers, communities and topics.

const MIN_DEPENDENCE = 0.05;

function createSwatch({ colour, sign }) {
  return createElement("span", { className: "swatch", style: `background: ${colour}`, ariaHidden: true }, sign);
}

/** `total` counts the unlisted papers too. The column of `level` and those above it are left out, being constant. */
function createPaperTable(explorer, paperIndices, total, level = null) {
  const { papers, levels } = explorer;
  const createGroupColumn = (title, kind) => ({
    title,
    className: "label",
    getValue: (paper) => levels[kind].label[papers[kind][paper]],
    render: (paper) => (papers[kind][paper] == null ? "not on the map" : explorer.createLink(kind, papers[kind][paper])),
  });
  const columns = [
    { title: "Title", getValue: (paper) => papers.title[paper], render: (paper) => explorer.createLink("paper", paper) },
    { title: "Year", getValue: (paper) => papers.year[paper], format: (year) => year ?? "–" },
    { title: "Citations", help: "From the selected papers", getValue: (paper) => papers.cited_by[paper], format: formatNumber },
    ...(level ? [] : [createGroupColumn("Topic", "topic")]),
    ...(level === "community" ? [] : [createGroupColumn("Community", "community")]),
    { title: "Confidence", getValue: (paper) => papers.confidence[paper], format: formatDecimal },
  ];
  const isPartial = paperIndices.length < total;
  return createTable(isPartial ? `${formatNumber(paperIndices.length)} of its ${formatNumber(total)} papers` : "Papers", columns, paperIndices, {
    note: isPartial && "The page lists the most cited papers of each community and keyword; “citescope export” writes them all.",
    placeholder: "Search titles and DOIs",
    scoreItem: (paper, query) => explorer.scorePaper(paper, query),
  });
}

/** Returns the paper of a group that best matches `query`, as [paper, score]. The more cited paper wins a tie. */
function findBestPaper(explorer, level, index, query) {
  let best = [null, RELEVANCE.none];
  for (const paper of explorer.listPapers(level, index)) {
    const score = explorer.scorePaper(paper, query);
    if (score > best[1]) best = [paper, score];
  }
  return best;
}

function createCommunityFilters(explorer) {
  const { levels, variants } = explorer;
  const topicSelect = createElement("select", { ariaLabel: "Filter by topic" },
    new Option("All topics", ""), levels.topic.label.map((label, topic) => new Option(label, topic)));
  const fateSelect = createElement("select", { ariaLabel: "Filter by fate", title: "In the variant chosen above the map, or else in any keyword variant" },
    new Option("All fates", ""), Object.entries(FATES).map(([letter, { name }]) => new Option(name, letter)));
  const keywordVariants = variants.filter(({ experiment }) => KEYWORD_EXPERIMENTS.includes(experiment));
  const hasFate = (community) => (explorer.map.variant ? [explorer.map.variant] : keywordVariants)[fateSelect.value === "k" ? "every" : "some"](
    (variant) => variant.community.fates[community] === fateSelect.value);
  return [
    { control: topicSelect, accepts: (community) => !topicSelect.value || levels.community.topic[community] === Number(topicSelect.value) },
    { control: fateSelect, accepts: (community) => !fateSelect.value || hasFate(community) },
  ];
}

function createGroupTable(explorer, level) {
  const { levels, keywords, growth } = explorer;
  const group = levels[level];
  const normalizedLabels = [];
  const scoreLabel = (index, query) => scoreText(normalizedLabels[index] ??= normalizeText(group.label[index]), query);
  const renderLabel = (index, query) => {
    const [paper, score] = query ? findBestPaper(explorer, level, index, query) : [];
    const hasPaperMatch = query && score > scoreLabel(index, query);
    return [explorer.createLink(level, index), hasPaperMatch ? createElement("div", { className: "note" }, "has ", explorer.createLink("paper", paper)) : null];
  };
  const renderConfidence = (index) => createElement("span",
    { className: { true: "badge good", false: "badge unsure" }[group.reproducible?.[index]] ?? "" }, formatDecimal(group.confidence[index]));
  const getDependency = (index) => (group.dependence[index] >= MIN_DEPENDENCE ? group.depends_on[index] : null);
  const topicColumn = {
    title: "Topic", className: "label", getValue: (index) => levels.topic.label[group.topic[index]], render: (index) => explorer.createLink("topic", group.topic[index]),
  };
  const trendColumn = {
    title: "Trend",
    className: "unbroken",
    getValue: (index) => growth.trends[index].trend,
    render: (index) => [createYearBars(growth, index), growth.trends[index].trend in TREND_SIGNS ? formatTrend(growth.trends[index]) : null],
  };
  const columns = [
    { title: "No.", getValue: (index) => index, format: String },
    { title: "Label", getValue: (index) => group.label[index], render: renderLabel },
    ...(level === "community" ? [topicColumn] : []),
    { title: "Papers", getValue: (index) => group.size[index], format: formatNumber },
    { title: "Median year", getValue: (index) => group.median_year[index], format: (year) => (year == null ? "–" : Math.floor(year)) },
    ...(level === "topic" && growth ? [trendColumn] : []),
    {
      title: "Confidence", help: level === "topic" && "● reproducible, ◆ not reproducible",
      getValue: (index) => group.confidence[index], format: formatDecimal, render: renderConfidence,
    },
    { title: "Robustness", getValue: (index) => group.robustness[index], format: formatDecimal },
    {
      title: "Depends on", help: "The keyword without which it loses the most papers, and the share that it then loses, if that is at least 5%",
      getValue: (index) => keywords[getDependency(index)]?.name,
      render: (index) => explorer.createKeywordShare(getDependency(index), group.dependence[index]),
    },
    {
      title: "In the variant", help: "Its fate in the variant chosen above the map", className: "unbroken",
      getValue: (index) => explorer.getFate(level, index)?.name,
      render: (index) => explorer.getFate(level, index) && [createSwatch(explorer.getFate(level, index)), explorer.formatFate(level, index)],
    },
  ];
  return createTable(level === "topic" ? "Topics" : "Communities", columns, [...group.size.keys()], {
    note: level === "topic" && group.reproducible[0] != null && "● marks a reproducible topic, and ◆ one that is not.",
    placeholder: "Search labels and titles",
    filters: level === "community" ? createCommunityFilters(explorer) : [],
    scoreItem: (index, query) => {
      const [paper, paperScore] = findBestPaper(explorer, level, index, query);
      const labelScore = scoreLabel(index, query);
      // A label outranks an equally relevant title; among titles, the more cited paper comes first.
      return Math.max(labelScore && labelScore + 0.9, paperScore && paperScore + 0.5 / (paper + 1));
    },
  });
}
