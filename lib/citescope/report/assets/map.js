// The map's viewport and its mouse, touch and keyboard input.

const [MAP_MARGIN, MAX_ZOOM, MAX_CLICK_DISTANCE, KEY_STEP] = [36, 400, 6, 60];

class MapView {
  /** `describeItem(kind, index)` returns a tooltip, and `openItem(kind, index)` is called on a click. */
  constructor(canvas, data, describeItem, openItem) {
    Object.assign(this, { canvas, data, describeItem, openItem, context: canvas.getContext("2d") });
    Object.assign(this, { level: "community", colouring: "year", variant: null, highlight: null, pointers: new Map() });
    this.undated = { name: "undated", colour: data.undatedColour };
    canvas.mapView = this;
    this.resize();
    this.addListeners();
    new ResizeObserver(() => {
      if (canvas.clientWidth && (canvas.clientWidth !== this.width || canvas.clientHeight !== this.height)) this.resize().draw();
    }).observe(canvas);
  }

  /** Matches the canvas to its size on screen, so that labels have the same size on every device. */
  resize() {
    const { canvas } = this;
    const pixelRatio = Math.max(2, devicePixelRatio);
    Object.assign(this, { width: canvas.clientWidth, height: canvas.clientHeight });
    Object.assign(canvas, { width: this.width * pixelRatio, height: this.height * pixelRatio });
    this.context.scale(pixelRatio, pixelRatio);
    return this.fitAll();
  }

  fitAll() {
    const { x, y, radius } = this.data.levels.topic;
    const getExtent = (centres) => [
      Math.min(...centres.map((centre, index) => centre - radius[index])), Math.max(...centres.map((centre, index) => centre + radius[index])),
    ];
    const [[left, right], [top, bottom]] = [getExtent(x), getExtent(y)];
    const margin = Math.min(MAP_MARGIN, this.width / 25);
    this.fitScale = Math.min((this.width - 2 * margin) / (right - left), (this.height - 2 * MAP_MARGIN) / (bottom - top));
    return this.centreOn((left + right) / 2, (top + bottom) / 2, this.fitScale);
  }

  centreOn(x, y, scale) {
    return Object.assign(this, { scale, left: this.width / 2 - scale * x, top: this.height / 2 - scale * y });
  }

  /** Zooms to a paper, community or topic and marks it. */
  showItem(kind, index) {
    const { x, y, radius } = kind === "paper" ? this.data.papers : this.data.levels[kind];
    const scale = kind === "paper" ? 6 / this.data.paperRadius : Math.min(this.width, this.height) / 4 / radius[index];
    this.highlight = [kind, index];
    this.centreOn(x[index], y[index], Math.min(Math.max(scale, this.fitScale), MAX_ZOOM * this.fitScale)).draw();
  }

  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    factor = Math.min(factor, MAX_ZOOM * this.fitScale / this.scale);
    Object.assign(this, { left: x - (x - this.left) * factor, top: y - (y - this.top) * factor, scale: this.scale * factor });
    if (this.scale <= this.fitScale * 1.001) this.fitAll();
    this.draw();
  }

  panBy(deltaX, deltaY) {
    Object.assign(this, { left: this.left + deltaX, top: this.top + deltaY }).draw();
  }

  draw() {
    drawMap(this);
    this.ondraw?.();
  }

  addListeners() {
    const { canvas, pointers } = this;
    const getPosition = (event) => [event.offsetX, event.offsetY];
    let dragDistance = 0;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, getPosition(event));
      dragDistance = pointers.size > 1 ? Infinity : 0;
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
    canvas.onpointermove = (event) => {
      const [x, y] = getPosition(event);
      const item = pointers.size ? null : this.findItem(x, y);
      canvas.dataset.tip = item ? this.describeItem(...item) : "";
      canvas.style.cursor = item ? "pointer" : "grab";
      if (!pointers.has(event.pointerId)) return;
      const [lastX, lastY] = pointers.get(event.pointerId);
      const [, pivot] = [...pointers].find(([id]) => id !== event.pointerId) ?? [];
      pointers.set(event.pointerId, [x, y]);
      dragDistance += Math.hypot(x - lastX, y - lastY);
      if (!pivot) this.panBy(x - lastX, y - lastY);
      else this.zoomBy(Math.hypot(x - pivot[0], y - pivot[1]) / (Math.hypot(lastX - pivot[0], lastY - pivot[1]) || 1), ...pivot);
    };
    canvas.onclick = (event) => {
      const item = this.findItem(...getPosition(event));
      if (item && dragDistance < MAX_CLICK_DISTANCE) this.openItem(...item);
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.25 : 0.8, ...getPosition(event));
    };
    canvas.onkeydown = (event) => {
      const direction = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
      if (!direction || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.panBy(...direction.map((sign) => sign * KEY_STEP));
    };
  }

  /** Returns the centre and radius of a paper, community or topic on the canvas. */
  getDisc(kind, index) {
    const { x, y, radius } = kind === "paper" ? this.data.papers : this.data.levels[kind];
    return [this.left + x[index] * this.scale, this.top + y[index] * this.scale, (radius?.[index] ?? this.data.paperRadius) * this.scale];
  }

  isVisible([x, y, radius]) {
    return x > -radius && y > -radius && x < this.width + radius && y < this.height + radius;
  }

  /** Whether papers are drawn. If the page lists only some, they appear when zooming in. */
  hasDots() {
    const minRadius = this.data.isComplete ? MIN_DOT_RADIUS : 2 * MIN_DOT_RADIUS;
    return !this.variant && this.level === "community" && this.colouring !== "robustness" && this.data.paperRadius * this.scale >= minRadius;
  }

  /** Returns the innermost item under a point as [kind, index], or null. Dots count once they are large enough to aim at. */
  findItem(x, y) {
    const hasLargeDots = this.hasDots() && this.data.paperRadius * this.scale >= 3;
    for (const kind of new Set([...(hasLargeDots ? ["paper"] : []), this.level, "topic"])) {
      const index = (kind === "paper" ? this.data.papers : this.data.levels[kind]).x.findIndex((position, candidate) => {
        const [centreX, centreY, radius] = this.getDisc(kind, candidate);
        return position != null && (x - centreX) ** 2 + (y - centreY) ** 2 <= (radius + 1) ** 2;
      });
      if (index >= 0) return [kind, index];
    }
    return null;
  }

  /** Returns the entries of the legend. */
  listClasses() {
    return this.variant ? Object.values(FATES) : this.colouring === "year" ? this.data.yearClasses : SCORE_CLASSES;
  }

  classifyValue(value) {
    if (value == null) return this.colouring === "year" ? this.undated : UNSCORED;
    return this.listClasses().findLast(({ start }) => value >= start);
  }

  getGroupClass(index) {
    if (this.variant) return FATES[this.variant[this.level].fates[index]] ?? UNSCORED;
    return this.classifyValue(this.data.levels[this.level][this.colouring === "year" ? "median_year" : this.colouring][index]);
  }

  getPaperClass(index) {
    return this.classifyValue(this.data.papers[this.colouring][index]);
  }
}
