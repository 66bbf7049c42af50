// What every section uses: DOM helpers, embedded data, downloads, copy buttons and tooltips.
// page.py concatenates the scripts of this directory into one module.

/** Returns a new element. String children become text nodes, so users' text is never parsed as markup. */
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter((child) => child != null));
  return element;
}

const getElement = (id) => document.getElementById(id);
const numberFormat = new Intl.NumberFormat("en-US");
const formatNumber = (value) => (value == null ? "–" : numberFormat.format(value));
const formatDecimal = (value) => value?.toFixed(2) ?? "–";
const formatCount = (count, singular, plural = `${singular}s`) => `${formatNumber(count)} ${count === 1 ? singular : plural}`;

/** Rounds to 0% or 100% only a share that is exactly that. */
function formatPercent(share) {
  if (share == null) return "–";
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** Parses the gzipped, base64-encoded JSON in a script element. */
function unpackJson(script) {
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Returns every block of data that the sections stored under `name`. */
function loadData(name) {
  return Promise.all([...document.querySelectorAll(`script[data-name="${name}"]`)].map(unpackJson));
}

function downloadFile(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Downloads UTF-8 with a byte-order mark, for Excel. An apostrophe keeps a spreadsheet from running text as a formula. */
function downloadCsv(name, rows) {
  const formatCell = (value) => (typeof value === "string"
    ? `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"` : Number.isFinite(value) ? value : "");
  downloadFile(name, `\ufeff${rows.map((row) => `${row.map(formatCell).join(",")}\r\n`).join("")}`, "text/csv");
}

for (const button of document.querySelectorAll(".files button")) {
  const svg = button.closest("figure").querySelector("svg");
  button.onclick = () => downloadFile(button.dataset.file, new XMLSerializer().serializeToString(svg), "image/svg+xml");
}

for (const button of document.querySelectorAll(".quotation button")) {
  button.onclick = () => {
    getSelection().selectAllChildren(button.nextElementSibling);
    // The newer clipboard API is refused inside a notebook's frame.
    if (document.execCommand("copy")) button.textContent = "Copied";
  };
}

// Vega describes each mark for screen readers; the same text serves as its tooltip.
const tooltip = document.body.appendChild(createElement("div", { className: "tooltip", hidden: true }));
document.addEventListener("pointermove", (event) => {
  const mark = event.target.closest?.("svg :is(path, line)[aria-label]");
  tooltip.textContent = mark?.getAttribute("aria-label").replaceAll("; ", "\n") ?? event.target.dataset?.tip ?? "";
  tooltip.hidden = !tooltip.textContent || event.pointerType === "touch";
  if (tooltip.hidden) return;
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
  tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
});
addEventListener("hashchange", () => { tooltip.hidden = true; });
