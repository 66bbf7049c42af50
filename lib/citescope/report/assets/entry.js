// The entries of a paper, community, topic or keyword, which open over the page.

const MAX_LISTED_LINES = 4;
// A part of a split group that makes up this share of its new group is described without the rest.
const MIN_OWN_SHARE = 2 / 3;
const KEYWORD_EXPERIMENTS = ["leave_one_out", "alternative"];

function createFact(name, ...content) {
  return createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, content));
}

/** Returns an element for each line. Those after the first few are collapsed, and are built when they are opened. */
function createLines(items, renderItem = (item) => item) {
  const render = (someItems) => someItems.map((item) => createElement("div", {}, renderItem(item)));
  if (items.length <= MAX_LISTED_LINES + 1) return render(items);
  const details = createElement("details", {}, createElement("summary", {}, `and ${formatNumber(items.length - MAX_LISTED_LINES)} more`));
  details.addEventListener("toggle", () => details.append(...render(items.slice(MAX_LISTED_LINES))), { once: true });
  return [...render(items.slice(0, MAX_LISTED_LINES)), details];
}

/** Links to `url`, or to a Google Scholar search for `title` if there is none. */
function createExternalLink(title, url, text = title) {
  const href = url ?? `https://scholar.google.com/scholar?q=${encodeURIComponent(title.toWellFormed?.() ?? title)}`;
  return createElement("a", { href, target: "_blank", rel: "noreferrer" }, text);
}

function createEntry(subtitle, title, facts, ...parts) {
  return [
    createElement("p", { className: "note" }, subtitle),
    createElement("h3", { id: "entry-title", tabIndex: -1 }, title),
    createElement("dl", { className: "facts" }, facts),
    ...parts.flat(),
  ].filter(Boolean);
}

function createMapFact(kind, value) {
  return createFact("Map", createElement("a", { href: getAddress("map", `${kind}-${value}`) }, "Show it on the map"));
}

function createPaperEntry(explorer, paper) {
  const { papers } = explorer;
  const url = papers.url[paper];
  const facts = [
    createFact("Published", [papers.venues[papers.venue[paper]], papers.year[paper] ?? "undated"].filter(Boolean).join(", ")),
    createFact("Look it up", createExternalLink(papers.title[paper], url, url ?? "Google Scholar")),
    createFact("Citations", `${formatNumber(papers.cited_by[paper])} from the selected papers`),
    createFact("Keywords", createLines(papers.keywords[paper], (keyword) => explorer.createLink("keyword", keyword))),
  ];
  if (papers.topic[paper] == null) {
    facts.push(createFact("Map", "Not on the map: no chain of citations joins it to the largest component."));
  } else {
    facts.push(
      createFact("Topic", explorer.createSizedLink("topic", papers.topic[paper])),
      createFact("Community", explorer.createSizedLink("community", papers.community[paper])),
      createFact("Confidence", formatDecimal(papers.confidence[paper])),
      createFact("Other keywords", `It stays with its community in ${formatPercent(papers.reliability[paper])} of the variants that hold it.`),
      createMapFact("paper", papers.node[paper]),
    );
  }
  return createEntry("Paper", papers.title[paper], facts);
}

/** Returns what a variant does to a group: its fate, and the groups that it merged with or split into. */
function describeChange(explorer, level, index, variant) {
  const fate = variant[level].fates[index];
  const parts = explorer.listFlows(level, index, variant);
  const describePartner = (part) => {
    const otherCount = part.target_papers - part.papers - part.partner_papers;
    return [`${formatCount(part.partner_papers, "paper")} of `, explorer.createLink(level, part.partner),
      otherCount ? ` and ${formatNumber(otherCount)} of other ${LEVEL_NAMES[level][1]}` : null];
  };
  const describePart = (part) => createElement("li", {}, formatCount(part.papers, "paper"), part.label && [" on ", createElement("i", {}, part.label)],
    part.papers > MIN_OWN_SHARE * part.target_papers ? `, as a ${level} of their own` : [", joined by ", describePartner(part)]);
  const lostCount = variant[level].lost[index];
  const details = fate === "m" && parts[0]?.partner != null ? [" with ", describePartner(parts[0])]
    : fate === "s" && parts.length ? " into" : null;
  const restCount = explorer.levels[level].size[index] - lostCount - parts.reduce((sum, part) => sum + part.papers, 0);
  return [
    createElement("a", { href: getAddress("variant", variant.name) }, variant.title), ": ",
    lostCount ? `loses ${formatPercent(lostCount / explorer.levels[level].size[index])}, ` : null, FATES[fate]?.name, details,
    fate === "s" && parts.length ? createElement("ul", {}, parts.map(describePart),
      restCount ? createElement("li", {}, `${formatCount(restCount, "paper")} in smaller parts`) : null) : null,
  ];
}

function listGroupFacts(explorer, level, index) {
  const { levels, variants, additions, links } = explorer;
  const group = levels[level];
  const isReproducible = group.reproducible?.[index];
  const verdict = isReproducible == null ? "" : isReproducible ? ": reproducible" : ": not reproducible, so do not quote it as a topic";
  const changes = variants
    .filter((variant) => variant === explorer.map.variant || (KEYWORD_EXPERIMENTS.includes(variant.experiment) && variant[level].fates[index] !== "k"))
    .sort((a, b) => (b === explorer.map.variant) - (a === explorer.map.variant) || b[level].lost[index] - a[level].lost[index]);
  const facts = [
    createFact("Confidence", formatDecimal(group.confidence[index]) + verdict),
    createFact("Robustness", `${formatDecimal(group.robustness[index])} under other keywords, ${formatDecimal(group.rerun_robustness[index])} in reruns`),
    createFact("Top keyword", explorer.createKeywordShare(group.top_keyword[index], group.top_keyword_share[index])),
    createFact("Changes", changes.length
      ? createLines(changes, (variant) => describeChange(explorer, level, index, variant)) : "Kept whichever keyword is left out"),
  ];
  if (level === "topic") {
    const communities = [...levels.community.topic.keys()].filter((community) => levels.community.topic[community] === index);
    const ownLinks = [...links.source.keys()].filter((link) => links.source[link] === index || links.target[link] === index);
    facts.push(createFact("Communities", createLines(communities, (community) => explorer.createSizedLink("community", community))));
    if (ownLinks.length) {
      facts.push(createFact("Linked topics", createLines(ownLinks, (link) => [
        explorer.createLink("topic", links.source[link] + links.target[link] - index), ` (${formatCount(links.citations[link], "citation")})`,
      ])));
    }
  } else {
    facts.unshift(createFact("Topic", explorer.createSizedLink("topic", group.topic[index])));
    for (const { title, rows } of additions) {
      const ownRows = rows.filter((row) => row.community === index);
      const renderRow = (row) => [createExternalLink(row.title ?? "Untitled", row.url), row.note ? ` (${row.note})` : null];
      if (ownRows.length) facts.push(createFact(title, createLines(ownRows, renderRow)));
    }
  }
  return [...facts, createMapFact(level, index)];
}

function createGroupEntry(explorer, level, index) {
  const { size, label, median_year: medianYears } = explorer.levels[level];
  const growth = level === "topic" ? explorer.growth : null;
  const medianYear = medianYears[index] == null ? "" : `, median year ${Math.floor(medianYears[index])}`;
  return createEntry(
    `${level === "topic" ? "Topic" : "Community"} ${index}, ${formatCount(size[index], "paper")}${medianYear}`,
    label[index],
    [
      growth && createFact("Growth", describeTrend(growth, index), createYearBars(growth, index, true)),
      growth && listPhraseFacts(growth, index),
      listGroupFacts(explorer, level, index),
    ],
    level === "topic" && explorer.profiles ? createProfileTables(explorer, index) : null,
    createPaperTable(explorer, explorer.listPapers(level, index), size[index], level),
  );
}

function createKeywordEntry(explorer, index) {
  const keyword = explorer.keywords[index];
  const facts = keyword.facts.map(([name, lines]) => createFact(name, createLines(lines)));
  const variant = explorer.variants.find(({ name }) => name === `without:${keyword.name}`);
  for (const level of variant ? ["topic", "community"] : []) {
    const { size } = explorer.levels[level];
    const goneGroups = [...size.keys()].filter((group) => variant[level].fates[group] === "g");
    const renderGroup = (group) =>
      [explorer.createLink(level, group), ` (${formatNumber(variant[level].lost[group])} of its ${formatNumber(size[group])} papers)`];
    if (goneGroups.length) facts.push(createFact(level === "topic" ? "Topics lost" : "Communities lost", createLines(goneGroups, renderGroup)));
  }
  facts.push(createFact("Missed spellings", keyword.nearMisses.length
    ? createLines(keyword.nearMisses, (row) => `“${row.near_miss}” (${row.kind}) would add ${formatCount(row.papers_added, "paper")}`)
    : "None found"));
  if (variant) facts.push(createFact("Map", createElement("a", { href: getAddress("variant", variant.name) }, "Show the map without it")));
  const sampleColumns = [
    {
      title: "Match",
      getValue: (row) => row.excerpt.join(""),
      render: ({ excerpt: [before, match, after] }) => [before, createElement("mark", {}, match), after],
    },
    { title: "Paper", getValue: (row) => row.title, render: (row) => createExternalLink(row.title, row.url) },
    { title: "On the map", getValue: (row) => (row.isOnMap ? "yes" : "no") },
  ];
  return createEntry(
    `Keyword, ${formatCount(keyword.paperCount, "selected paper")}`, keyword.name, facts,
    keyword.samples.length ? createTable("Matches in context", sampleColumns, keyword.samples, { note: "Drawn at random." }) : null,
    createPaperTable(explorer, explorer.listPapers("keyword", index), keyword.paperCount),
  );
}
