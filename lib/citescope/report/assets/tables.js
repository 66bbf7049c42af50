// Tables that sort, search, page and download.

const [PAGE_ROWS, MAX_UNPAGED_ROWS, MAX_ROWS_WITHOUT_TOOLS] = [15, 40, 5];
const RELEVANCE = { exact: 4, phrase: 2, words: 1, none: 0 };
const collator = new Intl.Collator("en", { numeric: true });

/** Returns `text` without case, accents or punctuation, for searching. */
function normalizeText(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^\p{L}\p{N}+#]+/gu, " ").trim();
}

/** Scores a normalised `text` against a query of the form {phrase, words}. */
function scoreText(text, { phrase, words }) {
  if (!words.every((word) => text.includes(word))) return RELEVANCE.none;
  return text === phrase ? RELEVANCE.exact : text.includes(phrase) ? RELEVANCE.phrase : RELEVANCE.words;
}

/** Orders two cells; a missing value goes last in either direction. */
function compareCells(a, b, direction) {
  const [isAMissing, isBMissing] = [a, b].map((value) => value == null || Number.isNaN(value));
  if (isAMissing || isBMissing) return isAMissing - isBMissing;
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

/**
 * Shows `items` in the table inside `container`, a page at a time. `source` has `getValue(item, columnIndex)` and
 * `renderRow(item)`, and optionally `scoreItem(item, query)`, `placeholder`, `filters` (a list of {control, accepts})
 * and `hasTools`.
 */
class TableView {
  constructor(container, items, source) {
    Object.assign(this, { container, items, source, sortColumn: null, direction: 1, texts: new Map() });
    const { placeholder = "Search", filters = [], hasTools = items.length > MAX_ROWS_WITHOUT_TOOLS || filters.length > 0 } = source;
    const createButton = (text, onclick) => createElement("button", { type: "button", onclick }, text);
    this.headers = [...container.querySelectorAll("th")];
    this.pageRows = items.length > MAX_UNPAGED_ROWS ? PAGE_ROWS : MAX_UNPAGED_ROWS;
    this.search = createElement("input", { type: "search", placeholder, ariaLabel: placeholder });
    this.status = createElement("span", { className: "status", ariaLive: "polite" });
    this.previous = createButton("Previous", () => this.showPage(this.offset - PAGE_ROWS));
    this.next = createButton("Next", () => this.showPage(this.offset + PAGE_ROWS));
    this.previous.hidden = this.next.hidden = items.length <= MAX_UNPAGED_ROWS;
    const tools = createElement("div", { className: "tools", hidden: !hasTools, oninput: () => this.refresh() },
      this.search, filters.map(({ control }) => control), this.status, this.previous, this.next,
      createButton("CSV", () => this.downloadRows()));
    container.querySelector(".scroll").before(tools);
    this.headers.forEach((header, index) => {
      header.replaceChildren(createElement("button", { type: "button" }, ...header.childNodes));
      header.onclick = () => this.sortBy(index);
    });
    container.tableView = this;
    this.refresh();
  }

  getValues(item) {
    return this.headers.map((_, index) => this.source.getValue(item, index));
  }

  scoreItem(item, query) {
    if (this.source.scoreItem) return this.source.scoreItem(item, query);
    if (!this.texts.has(item)) this.texts.set(item, this.getValues(item).map((value) => normalizeText(`${value ?? ""}`)));
    const cells = this.texts.get(item);
    return cells.includes(query.phrase) ? RELEVANCE.exact : scoreText(cells.join(" "), query);
  }

  sortBy(index) {
    const header = this.headers[index];
    const isDescending = header.classList.contains("number") && !header.textContent.startsWith("Rank");
    this.direction = this.sortColumn === index ? -this.direction : isDescending ? -1 : 1;
    this.sortColumn = index;
    for (const other of this.headers) other.ariaSort = null;
    header.ariaSort = this.direction > 0 ? "ascending" : "descending";
    this.refresh();
  }

  /** Applies the filters, the search and the sort order. Without a sort column the best matches come first. */
  refresh() {
    const { filters = [], getValue } = this.source;
    const phrase = normalizeText(this.search.value);
    this.query = phrase ? { phrase, words: phrase.split(" ") } : null;
    this.matches = this.items.filter((item) => filters.every(({ accepts }) => accepts(item)));
    if (this.query) {
      this.matches = this.matches.map((item) => [item, this.scoreItem(item, this.query)])
        .filter(([, score]) => score > 0).sort((a, b) => b[1] - a[1]).map(([item]) => item);
    }
    const column = this.sortColumn;
    if (column !== null) this.matches.sort((a, b) => compareCells(getValue(a, column), getValue(b, column), this.direction));
    this.showPage(0);
  }

  showPage(offset, rowCount = this.pageRows) {
    const page = this.matches.slice(offset, offset + rowCount);
    const [first, last, total] = [offset + 1, offset + page.length, this.matches.length].map(formatNumber);
    this.offset = offset;
    this.container.querySelector("tbody").replaceChildren(...page.map((item) => this.source.renderRow(item, this.query)));
    this.status.textContent = page.length ? `${first}–${last} of ${total}` : "Nothing found";
    this.previous.disabled = offset === 0;
    this.next.disabled = offset + rowCount >= this.matches.length;
  }

  downloadRows() {
    const name = normalizeText(this.container.querySelector("h4").textContent).replaceAll(" ", "-");
    const header = this.headers.map((cell) => cell.textContent);
    downloadCsv(`${name}.csv`, [header, ...this.matches.map((item) => this.getValues(item))]);
  }
}

/**
 * Returns the element of a new table. A column has `title` and `getValue(item)`, and optionally `help`, `format(value)`,
 * which marks it as numeric, `render(item, query)` and `className`. `options` are a `note` and those of TableView.
 */
function createTable(title, columns, items, options = {}) {
  const getClass = (column) => column.className ?? (column.format ? "number" : "");
  const renderCell = (column, item, query) => createElement("td", { className: getClass(column) },
    column.render?.(item, query) ?? (column.format ?? ((value) => value ?? "–"))(column.getValue(item)));
  const headers = columns.map((column) => createElement("th",
    { className: column.format ? "number" : "", ...(column.help && { title: column.help }) }, column.title));
  const container = createElement("div", { className: "table" },
    createElement("h4", {}, title), options.note ? createElement("p", { className: "note" }, options.note) : null,
    createElement("div", { className: "scroll" },
      createElement("table", {}, createElement("thead", {}, createElement("tr", {}, headers)), createElement("tbody"))));
  new TableView(container, items, {
    ...options,
    getValue: (item, index) => columns[index].getValue(item),
    renderRow: (item, query) => createElement("tr", {}, columns.map((column) => renderCell(column, item, query))),
  });
  return container;
}

/** Adds the controls to a table that the template wrote, after appending its compressed rows. */
async function enhanceTable(container) {
  const rows = [...container.querySelector("tbody").rows];
  const script = container.querySelector("script");
  if (script) {
    const [escapedHtml] = await unpackJson(script);
    rows.push(...createElement("tbody", { innerHTML: escapedHtml }).rows);
  }
  new TableView(container, rows, {
    getValue: ({ cells }, index) => ("value" in cells[index].dataset ? Number(cells[index].dataset.value)
      : [...cells[index].childNodes].map((node) => (node.tagName === "DETAILS"
        ? `, ${node.textContent.slice(node.firstChild.textContent.length)}` : node.textContent)).join("")),
    renderRow: (row) => row,
  });
}

const staticTablesReady = Promise.all([...document.querySelectorAll(".table.static:has(table)")].map(enhanceTable));

// A printed page has no "Next" button, so it gets more rows.
for (const [eventName, rowCount] of [["beforeprint", MAX_UNPAGED_ROWS], ["afterprint", undefined]]) {
  addEventListener(eventName, () => document.querySelectorAll(".table").forEach((table) => table.tableView?.showPage(0, rowCount)));
}
