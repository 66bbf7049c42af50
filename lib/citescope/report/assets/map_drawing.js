// Draws the map on a canvas, which stays fast with tens of thousands of discs. All lengths are CSS pixels.

// A fate is stored as its first letter. Each has a sign as well as a colour, for print and colour-blind readers.
const FATES = {
  k: { name: "kept", colour: "#b9c5d1", sign: "" },
  t: { name: "thinned", colour: "#0072b2", sign: "−" },
  s: { name: "split", colour: "#e69f00", sign: "/" },
  m: { name: "merged", colour: "#6a3d9a", sign: "+" },
  g: { name: "gone", colour: "#d55e00", sign: "×" },
};
// One hue from dark to light, so that the lowest scores stand out in grey print too.
const SCORE_CLASSES = [
  { start: 0, name: "under 0.6", colour: "#08306b" },
  { start: 0.6, name: "0.6 to 0.8", colour: "#2171b5" },
  { start: 0.8, name: "0.8 to 0.9", colour: "#6baed6" },
  { start: 0.9, name: "0.9 or more", colour: "#b5d1ea" },
];
const UNSCORED = { name: "not scored", colour: "#dfe4e9" };
const [INK, OUTLINE] = ["#1d2733", "#6b7682"];
const [LABEL_FONT_SIZE, LABEL_LINE_HEIGHT, MIN_DOT_RADIUS, MIN_LABELLED_RADIUS] = [12, 14, 0.7, 45];
// Matches up to 24 characters, ending at a space where possible.
const LABEL_LINE_PATTERN = /\S.{0,23}(?= |$)|\S{1,24}/gu;

function drawDisc(context, [x, y, radius], fillStyle, strokeStyle) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  if (fillStyle) Object.assign(context, { fillStyle }).fill();
  if (strokeStyle) Object.assign(context, { strokeStyle }).stroke();
}

function drawMap(view) {
  const { context, data, width, height, level } = view;
  context.clearRect(0, 0, width, height);
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  drawLinks(view);
  data.levels.topic.reproducible.forEach((isReproducible, topic) => {
    context.setLineDash(isReproducible === false ? [3, 3] : []);
    drawDisc(context, view.getDisc("topic", topic), isReproducible === false ? "#fff" : "#f5f7f9", OUTLINE);
  });
  context.setLineDash([]);
  data.levels[level].size.forEach((size, index) => {
    const disc = view.getDisc(level, index);
    if (!view.isVisible(disc)) return;
    if (view.variant) drawFate(context, disc, view.getGroupClass(index), 1 - view.variant[level].lost[index] / size);
    else drawDisc(context, disc, view.hasDots() ? "#dfe4e9" : view.getGroupClass(index).colour);
  });
  if (view.hasDots()) {
    data.papers.x.forEach((x, paper) => {
      const disc = view.getDisc("paper", paper);
      if (x != null && view.isVisible(disc)) drawDisc(context, disc, view.getPaperClass(paper).colour);
    });
  }
  if (view.highlight) {
    const [x, y, radius] = view.getDisc(...view.highlight);
    drawDisc(Object.assign(context, { lineWidth: 3 }), [x, y, radius + 4], null, FATES.g.colour);
  }
  view.labelBoxes = [drawSizeLegend(view)];
  drawLabels(view);
}

function drawLinks(view) {
  const { context, data: { drawnLinks } } = view;
  for (const [source, target, citations] of drawnLinks) {
    const [[x0, y0], [x1, y1]] = [source, target].map((topic) => view.getDisc("topic", topic));
    const lineWidth = Math.max(0.5, Math.min(9, view.width / 100) * citations / drawnLinks[0][2]);
    Object.assign(context, { strokeStyle: "#8793a073", lineWidth }).beginPath();
    context.moveTo(x0, y0);
    context.quadraticCurveTo((x0 + x1) / 2 - 0.12 * (y1 - y0), (y0 + y1) / 2 + 0.12 * (x1 - x0), x1, y1);
    context.stroke();
  }
  context.lineWidth = 1;
}

function drawFate(context, [x, y, radius], { colour, sign }, remainingShare) {
  const isGone = colour === FATES.g.colour;
  const filledRadius = radius * Math.sqrt(remainingShare);
  if (remainingShare < 1) drawDisc(context, [x, y, radius], radius < 2 ? colour : isGone ? "#fbe6d6" : "#fff", radius >= 2 && colour);
  drawDisc(context, [x, y, filledRadius], colour);
  const signRadius = isGone ? radius : filledRadius;
  if (!sign || signRadius < 3) return;
  Object.assign(context, { font: `bold ${Math.min(1.8 * signRadius, 22)}px Arial, sans-serif`, fillStyle: isGone ? INK : "#fff" });
  context.fillText(sign, x, y + 0.5);
}

/** Draws the outline of a topic with a round number of papers at the current zoom, and returns its box. */
function drawSizeLegend(view) {
  const { context } = view;
  const unitRadius = view.getDisc("topic", 0)[2] / Math.sqrt(view.data.levels.topic.size[0]);
  const maxCount = (Math.min(22, view.width / 30) / unitRadius) ** 2;
  const power = 10 ** Math.max(0, Math.floor(Math.log10(maxCount)));
  const count = power * ([5, 2].find((step) => step * power <= maxCount) ?? 1);
  const radius = unitRadius * Math.sqrt(count);
  if (radius > 30) return { x: 0, y: 0, width: 0, height: 0 };
  const text = `topic of ${formatCount(count, "paper")}`;
  context.font = `${LABEL_FONT_SIZE}px Arial, sans-serif`;
  const [width, height] = [2 * radius + context.measureText(text).width + 18, Math.max(2 * radius, 14) + 10];
  const y = view.height - height / 2;
  Object.assign(context, { fillStyle: "#ffffffe6", lineWidth: 1 }).fillRect(0, view.height - height, width, height);
  drawDisc(context, [radius + 6, y, radius], null, OUTLINE);
  Object.assign(context, { fillStyle: INK }).fillText(text, radius + width / 2 + 3, y);
  return { x: width / 2, y, width, height };
}

/** Labels the topics, then the communities that are large on screen, wherever a label covers no other. */
function drawLabels(view) {
  const { data: { levels } } = view;
  const topicDiscs = levels.topic.size.map((_, topic) => view.getDisc("topic", topic));
  view.context.font = `${LABEL_FONT_SIZE}px Arial, sans-serif`;
  topicDiscs.forEach((disc, topic) => {
    if (view.isVisible(disc)) drawLabel(view, levels.topic.label[topic], disc, topicDiscs.filter((other) => other !== disc));
  });
  if (view.level === "topic" || view.scale < 1.5 * view.fitScale) return;
  view.context.font = `italic ${LABEL_FONT_SIZE}px Arial, sans-serif`;
  levels.community.label.forEach((label, community) => {
    const disc = view.getDisc("community", community);
    if (disc[2] > MIN_LABELLED_RADIUS && view.isVisible(disc)) drawLabel(view, label, [disc[0], disc[1] - disc[2] / 2, 0], []);
  });
}

/**
 * Draws a label at the first position around `disc` where it covers no other label. It covers none of
 * `otherDiscs`, except smaller ones when it has to be centred on its own disc.
 */
function drawLabel(view, label, [centreX, centreY, radius], otherDiscs) {
  const { context, labelBoxes } = view;
  const clamp = (value, margin, limit) => Math.min(Math.max(value, margin), limit - margin);
  const wrappings = wrapLabel(label);
  const options = [[0, -1], [0, 1], [1, 0], [-1, 0]].flatMap((direction) => wrappings.map((lines) => [direction, lines]));
  for (const [[directionX, directionY], lines] of [...options, [[0, 0], wrappings.at(-1)]]) {
    const width = Math.max(...lines.map((line) => context.measureText(line).width)) + 6;
    const height = LABEL_LINE_HEIGHT * lines.length;
    const x = clamp(centreX + directionX * (radius + width / 2 + 1), width / 2, view.width);
    const y = clamp(centreY + directionY * (radius + height / 2 + 1), height / 2, view.height);
    const coversDisc = ([otherX, otherY, otherRadius]) => otherRadius > (directionX || directionY ? 0 : radius)
      && Math.hypot(Math.max(0, Math.abs(otherX - x) - width / 2), Math.max(0, Math.abs(otherY - y) - height / 2)) < otherRadius - 1;
    const coversLabel = (box) => Math.abs(box.x - x) < (box.width + width) / 2 && Math.abs(box.y - y) < (box.height + height) / 2;
    if (otherDiscs.some(coversDisc) || labelBoxes.some(coversLabel)) continue;
    labelBoxes.push({ x, y, width, height });
    Object.assign(context, { fillStyle: "#ffffffd0" }).fillRect(x - width / 2 + 1, y - height / 2, width - 2, height);
    context.fillStyle = INK;
    lines.forEach((line, row) => context.fillText(line, x, y - height / 2 + LABEL_LINE_HEIGHT * (row + 0.5)));
    return;
  }
}

/** Returns ways to write a label, the fullest first: its first two phrases if they are short, then its first. */
function wrapLabel(label) {
  const phrases = label.startsWith("“") ? [label] : label.split(", ");
  const lines = phrases[0].match(LABEL_LINE_PATTERN) ?? ["…"];
  if (lines.length > 3) lines.splice(2, Infinity, `${lines[2]}…`);
  const hasShortPair = phrases.length > 1 && phrases.slice(0, 2).every((phrase) => phrase.length < 30);
  return hasShortPair ? [[`${phrases[0]},`, phrases[1]], lines] : [lines];
}
