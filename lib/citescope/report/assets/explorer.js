// Connects the map, the tables and the entries to each other and to their addresses.

const LEVEL_NAMES = { community: ["community", "communities"], topic: ["topic", "topics"] };
const ZOOM_STEP = 1.6;

class Explorer {
  /** `data` comes from field/explorer.py. `additions` are lists of papers that other analyses attach to communities. */
  constructor(data, additions) {
    Object.assign(this, data, { additions, normalizedTitles: [], normalizedUrls: [], dialog: getElement("entry") });
    this.map = new MapView(document.querySelector("#map canvas"), data,
      (kind, index) => this.describeItem(kind, index), (kind, index) => navigateTo(this.getItemAddress(kind, index)));
    this.map.ondraw = () => this.updateLegend();
    this.groupTables = Object.keys(LEVEL_NAMES).map((level) => getElement(`${level}-table`).appendChild(createGroupTable(this, level)));
    getElement("paper-table").append(createPaperTable(this, [...this.papers.title.keys()], 0));
    this.addControls();
    this.addRoutes();
    this.showVariant("");
  }

  addControls() {
    const { map, dialog } = this;
    const select = getElement("map-variant");
    select.add(new Option("None: the reference", ""));
    let group;
    for (const variant of this.variants) {
      if (group?.label !== variant.group) group = select.appendChild(createElement("optgroup", { label: variant.group }));
      group.append(new Option(variant.title, variant.name));
    }
    const selectOption = (offset) => navigateTo(getAddress("variant", (select.options[select.selectedIndex + offset] ?? select).value), false);
    select.onchange = () => selectOption(0);
    getElement("map-previous").onclick = () => selectOption(-1);
    getElement("map-next").onclick = () => selectOption(1);
    getElement("map-level").onchange = getElement("map-colour").onchange = () => this.showVariant(select.value);
    getElement("map-in").onclick = () => map.zoomBy(ZOOM_STEP);
    getElement("map-out").onclick = () => map.zoomBy(1 / ZOOM_STEP);
    getElement("map-fit").onclick = () => Object.assign(map, { highlight: null }).fitAll().draw();
    // Closing is a step in the history, so Back reopens the entry. A click on the dialog itself is on its backdrop.
    const closeEntry = () => {
      dialog.close();
      navigateTo("#page", false);
    };
    dialog.onclick = ({ target }) => { if (target.matches("#entry, #entry-close")) closeEntry(); };
    dialog.oncancel = closeEntry;
  }

  addRoutes() {
    const findGroup = (level) => (value) => (/^\d+$/.test(value) && value < this.levels[level].size.length ? Number(value) : -1);
    const kinds = {
      topic: [findGroup("topic"), (index) => createGroupEntry(this, "topic", index)],
      community: [findGroup("community"), (index) => createGroupEntry(this, "community", index)],
      paper: [(value) => this.findPaper(Number(value)), (index) => createPaperEntry(this, index)],
      keyword: [(value) => this.keywords.findIndex(({ name }) => name === value), (index) => createKeywordEntry(this, index)],
    };
    for (const [kind, [findIndex, createContent]] of Object.entries(kinds)) {
      routes.set(kind, (value) => {
        const index = findIndex(value);
        this.openEntry(index < 0 ? createEntry("Not found", `This report has no ${kind} “${value}”.`, []) : createContent(index));
      });
    }
    const showMap = (variantName, isJump) => {
      this.dialog.close();
      this.showVariant(variantName);
      if (isJump) focusElement(getElement("map"));
    };
    routes.set("variant", showMap);
    routes.set("map", (value, isJump) => {
      const [, kind, key] = value.match(/^(paper|community|topic)-(.*)$/) ?? [];
      const index = kinds[kind]?.[0](key) ?? -1;
      getElement("map-level").value = "community";
      showMap("", isJump);
      if (index >= 0) this.map.showItem(kind, index);
    });
    routes.set("page", (address) => (address || !this.map.variant ? this.dialog.close() : showMap("", false)));
  }

  openEntry(content) {
    const { dialog } = this;
    dialog.lastElementChild.replaceChildren(...content);
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
    getElement("entry-title").focus({ preventScroll: true });
  }

  /** Colours the map and fills the tables' last column for the variant `name`, or for the reference if there is none. */
  showVariant(name) {
    const variant = this.variants.find((candidate) => candidate.name === name) ?? null;
    const level = getElement("map-level").value;
    getElement("map-variant").value = variant?.name ?? "";
    getElement("map-colour").disabled = variant !== null;
    getElement("map-status").textContent = variant ? `${variant.summary} ${this.describeNoise(level)}` : "";
    document.body.classList.toggle("has-variant", variant !== null);
    Object.assign(this.map, { variant, level, colouring: getElement("map-colour").value }).draw();
    for (const table of this.groupTables) table.tableView.refresh();
  }

  updateLegend() {
    const { map } = this;
    const hasDots = map.hasDots();
    const state = [map.variant?.name, map.level, map.colouring, hasDots].join();
    if (state === this.legendState) return;
    this.legendState = state;
    const counts = new Map(map.listClasses().map((colourClass) => [colourClass, 0]));
    const classes = hasDots
      ? this.papers.x.flatMap((x, paper) => (x == null ? [] : map.getPaperClass(paper)))
      : this.levels[map.level].size.map((_, index) => map.getGroupClass(index));
    for (const colourClass of classes) counts.set(colourClass, (counts.get(colourClass) ?? 0) + 1);
    const subject = hasDots ? (this.isComplete ? "papers" : "listed papers") : LEVEL_NAMES[map.level][1];
    const measure = map.variant ? "fate" : map.colouring === "year" && !hasDots ? "median year" : map.colouring;
    getElement("map-legend").replaceChildren(
      createElement("li", { className: "subject" }, `${subject} by ${measure}`),
      ...[...counts].map(([colourClass, count]) =>
        createElement("li", {}, createSwatch(colourClass), `${colourClass.name}: `, createElement("b", {}, formatNumber(count)))));
  }

  /** Says how many groups change with the seed alone, so that not every colour is read as the keyword's effect. */
  describeNoise(level) {
    const counts = this.variants.filter(({ experiment }) => experiment === "rerun")
      .map((rerun) => rerun[level].fates.replaceAll("k", "").length);
    const mean = Math.round(counts.reduce((sum, count) => sum + count, 0) / counts.length);
    return counts.length ? `A rerun alone splits or merges ${formatCount(mean, ...LEVEL_NAMES[level])} on average.` : "";
  }

  getFate(level, index) {
    return FATES[this.map.variant?.[level].fates[index]];
  }

  formatFate(level, index) {
    const lostShare = this.map.variant[level].lost[index] / this.levels[level].size[index];
    const { name } = this.getFate(level, index) ?? UNSCORED;
    return lostShare > 0 && lostShare < 1 ? `${name}, loses ${formatPercent(lostShare)}` : name;
  }

  /** Returns the rows of `group_flows` for a group in a variant, the largest part first. */
  listFlows(level, index, variant) {
    const flows = this.flows[level];
    const [variantIndex, rows] = [this.variants.indexOf(variant), []];
    for (let row = flows?.group.indexOf(index) ?? -1; row >= 0 && flows.group[row] === index; row++) {
      if (flows.variant[row] === variantIndex) rows.push(Object.fromEntries(Object.entries(flows).map(([name, column]) => [name, column[row]])));
    }
    return rows;
  }

  describeItem(kind, index) {
    if (kind === "paper") {
      const { title, year, cited_by: citedBy } = this.papers;
      return `${title[index]}\n${year[index] ?? "undated"}, ${formatCount(citedBy[index], "citation")}`;
    }
    const { label, size, confidence, robustness } = this.levels[kind];
    const state = this.map.variant ? this.formatFate(kind, index)
      : `confidence ${formatDecimal(confidence[index])}, robustness ${formatDecimal(robustness[index])}`;
    return `${label[index]}\n${kind} of ${formatCount(size[index], "paper")}\n${state}`;
  }

  /** Returns the index in `papers` of a node, or -1 if the page does not list it. */
  findPaper(node) {
    this.paperByNode ??= new Map(this.papers.node.map((paperNode, paper) => [paperNode, paper]));
    return this.paperByNode.get(node) ?? -1;
  }

  /** Returns the indices in `papers` of a community's, topic's or keyword's papers, the most cited first. */
  listPapers(kind, index) {
    if (!this.members) {
      this.members = { community: [], topic: [], keyword: [] };
      const addMember = (groupKind, group, paper) => { if (group != null) (this.members[groupKind][group] ??= []).push(paper); };
      this.papers.title.forEach((_, paper) => {
        for (const level of Object.keys(LEVEL_NAMES)) addMember(level, this.papers[level][paper], paper);
        for (const keyword of this.papers.keywords[paper]) addMember("keyword", keyword, paper);
      });
    }
    return this.members[kind][index] ?? [];
  }

  scorePaper(paper, query) {
    const { title, url } = this.papers;
    const score = scoreText(this.normalizedTitles[paper] ??= normalizeText(title[paper]), query);
    if (score || !url[paper] || !/\d/.test(query.phrase)) return score;
    const normalizedUrl = this.normalizedUrls[paper] ??= normalizeText(decodeURIComponent(url[paper]));
    return normalizedUrl.endsWith(query.phrase) && query.phrase.length > 8 ? RELEVANCE.exact : RELEVANCE.none;
  }

  getItemAddress(kind, index) {
    return getAddress(kind, kind === "paper" ? this.papers.node[index] : kind === "keyword" ? this.keywords[index].name : index);
  }

  createLink(kind, index) {
    const text = kind === "paper" ? this.papers.title[index] : kind === "keyword" ? this.keywords[index].name : this.levels[kind].label[index];
    return text === undefined ? `${kind} ${index}` : createElement("a", { href: this.getItemAddress(kind, index) }, text);
  }

  createSizedLink(level, index) {
    const size = this.levels[level].size[index];
    return [this.createLink(level, index), size ? ` (${formatCount(size, "paper")})` : null];
  }

  createKeywordShare(keyword, share) {
    return keyword == null ? "–" : [this.createLink("keyword", keyword), ` ${formatPercent(share)}`];
  }
}

Promise.all([loadData("explorer"), loadData("topics"), loadData("community-papers"), staticTablesReady]).then(([[data], [topics], additions]) => {
  if (data) {
    new Explorer(data, additions);
    getElement("topic-names").onclick = () => downloadCsv("topic-names.csv", topics.names_file);
  }
  if (location.hash) navigateTo(location.hash);
  document.body.dataset.ready = true;
});
