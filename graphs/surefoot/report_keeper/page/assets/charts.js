// A chart for each kind of metric. uPlot draws all of them but the calendar, which is a grid.

/** Make an element. Children that are strings become text, so no record is ever read as markup. */
function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(key, value);
    else if (value !== false && value != null) made.setAttribute(key, value === true ? "" : value);
  }
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

const CHART_HEIGHT = 170;
const AXIS_FONT = "11px system-ui, sans-serif";
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const legendKey = (shape, text) => element("span.key", {}, element(`i.${shape}`), text);

const plots = new Map();
const resizes = new ResizeObserver((changes) => {
  for (const { target, contentRect } of changes) {
    if (contentRect.width) plots.get(target)?.setSize({ width: contentRect.width, height: CHART_HEIGHT });
  }
});

function forgetCharts() {
  resizes.disconnect();
  plots.forEach((plot) => plot.destroy());
  plots.clear();
}

/** Draw a metric's records. `openDay` shows the reports up to a day. */
function chartOf(metric, records, range, openDay) {
  const draw = { habit: calendar, total: bars }[metric.kind] ?? dots;
  const readout = element("p.readout", { "aria-live": "polite" });
  const label = words.chartHelp(metric.label);
  const area = element("div.chart", { tabindex: 0, role: "application", "aria-label": label });
  let current = null;
  const read = (index) => {
    current = index;
    readout.textContent = index === null ? "" : chart.describe(index);
  };
  const chart = draw(area, metric, records, range, read);
  const move = (index) => {
    const within = index === null ? null : Math.max(0, Math.min(chart.count - 1, index));
    chart.point(within);
    read(within);
  };
  area.addEventListener("keydown", (event) => {
    const at = current ?? chart.count;
    const steps = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: chart.count, Escape: null };
    if (event.key === "Enter" && current !== null) openDay(chart.dayAt(current));
    else if (event.key in steps) move(steps[event.key]);
    else return;
    event.preventDefault();
  });
  area.addEventListener("blur", () => move(null));
  area.addEventListener("dblclick", () => current !== null && openDay(chart.dayAt(current)), true);
  return [area, element("div.caption", {}, readout, element("p.legend", {}, chart.legend))];
}

/** Dots and their trend: a level, a peak, a rating, a time of day, or both numbers of a pair. */
function dots(area, metric, { days, lines, trends, targets }, range, read) {
  const colours = ["first", "second"].map(colour);
  const size = days.length > 500 ? 2.5 : days.length > 120 ? 3.5 : 5.5;
  // A point without a value breaks the trend's line where a month has no record.
  const rows = days.flatMap((day, at) => (at && day - days[at - 1] > 30 ? [[day - 1, null], [day, at]] : [[day, at]]));
  const column = (values) => rows.map(([, at]) => (at === null ? null : values[at]));
  const faint = (line) => `${colours[line]}${days.length > 500 ? "40" : "73"}`;
  const series = [
    ...lines.map((_, line) => ({ paths: () => null, points: { show: true, size, width: 0, fill: faint(line) } })),
    ...trends.map((_, line) => ({ stroke: colours[line], width: 2, points: { show: false } })),
  ];
  const values = [...known(lines.flat()), ...known(trends.flat()), ...targets];
  let [low, high] = [least(values), most(values)];
  const isClock = metric.kind === "time_of_day";
  if (metric.kind === "rating") [low, high] = [Math.min(low, 1), high <= 5 ? 5 : Math.max(high, 10)];
  const margin = Math.max((high - low) * 0.08, isClock ? 15 : 0) || Math.abs(high) * 0.02 || 1;
  const point = plot(area, {
    data: [rows.map(([day]) => day), ...lines.map(column), ...trends.map(column)],
    series,
    x: [range.first - 0.5, range.last + 0.5],
    y: [low - margin, high + margin],
    axis: isClock
      ? { incrs: [15, 30, 60, 120, 180, 360, 720], values: (_, ticks) => ticks.map(clockText) }
      : metric.kind === "rating" && { incrs: [1, 2, 5, 10, 20, 50, 100, 1e3, 1e6, 1e9, 1e12], space: 22 },
    targets,
    read: (row) => read(row === null ? null : rows[row][1]),
  });
  const trendKeys = metric.seconds
    ? [legendKey("line", words.upper), legendKey("line.second", words.lower)]
    : [legendKey("dot", words.bars.day), legendKey("line", words.trend)];
  return {
    count: days.length,
    dayAt: (at) => days[at],
    point: (at) => point(at === null ? null : days[at]),
    describe(at) {
      const value = withUnit(metric, valueText(metric, ...lines.map((line) => line[at])));
      const trend = valueText(metric, ...known(trends.map((line) => line[at])).map(rounded));
      return `${dateText(days[at])}: ${value} · ${words.trend} ${trend}`;
    },
    legend: [trendKeys, targets.length > 0 && legendKey("goal", words.goal)],
  };
}

/** A total's sums: by week, or by day in a short range and by month in a long one. */
function bars(area, metric, _, range, read) {
  const length = range.last - range.first;
  const period = length > 2 * 366 ? "month" : length > 31 || metric.goal?.period === "week" ? "week" : "day";
  const { starts, sums } = sumsBy(period, metric, range.first, range.last);
  const { days, next } = PERIODS[period];
  const middles = starts.map((start) => start + (days - 1) / 2);
  const times = { day: { day: 1, week: 7 }, week: { week: 1 } }[metric.goal?.period]?.[period];
  const targets = times ? [metric.goal.target[0] * times] : [];
  const values = [0, ...known(sums), ...targets];
  const paths = uPlot.paths.bars({ size: [0.72, 36], radius: starts.length > 60 ? 0 : 0.15 });
  const point = plot(area, {
    data: [middles, sums],
    series: [{ paths, fill: `${colour("first")}cc`, width: 0, points: { show: false } }],
    x: [starts[0] - 0.5, next(starts.at(-1)) - 0.5],
    y: [least(values) * 1.08, most(values) * 1.08 || 1],
    targets,
    read,
  });
  const names = { day: dateText, week: (day) => words.weekOf(dateText(day)), month: (day) => dateText(day, "monthOfYear") };
  return {
    count: starts.length,
    dayAt: (at) => Math.min(next(starts[at]) - 1, range.last),
    point: (at) => point(at === null ? null : middles[at]),
    describe: (at) =>
      `${names[period](starts[at])}: ${sums[at] === null ? words.notRecorded : withUnit(metric, valueText(metric, sums[at]))}`,
    legend: [legendKey("square", words.bars[period]), times && legendKey("goal", times > 1 ? words.goalTimesSeven : words.goal)],
  };
}

/** A habit's days, a week in each column. A long range has a block for each year with a record. */
function calendar(area, metric, { days }, range, read) {
  const years = [...new Set(days.map((day) => dateOf(day).getUTCFullYear()))];
  const isLong = range.last - range.first > 366;
  const half = mondayOf(range.last) - 26 * 7;
  const halves = half > range.first ? [[range.first, half - 1], [half, range.last]] : [[range.first, range.last]];
  const spans = isLong ? years.map((year) => [dayOf(year, 0), dayOf(year, 11, 31)]) : halves;
  const stateOn = (day) => (indexOn(metric, day) === null ? "notRecorded" : metric.values[indexOn(metric, day)] ? "kept" : "missed");
  const isDense = range.last - range.first > 18 * 7;
  const cells = [];
  const blocks = spans.map(([first, last]) => {
    const weeks = (mondayOf(last) - mondayOf(first)) / 7 + 1;
    const grid = element(isDense ? "div.calendar.dense" : "div.calendar");
    grid.style.setProperty("--weeks", isLong ? 54 : isDense ? 27 : weeks);
    const put = (made, row, column) => {
      made.style.gridArea = `${row} / ${column}`;
      return grid.appendChild(made);
    };
    for (const row of [0, 2, 4, 6]) put(element("span", {}, !isDense && dateText(mondayOf(first) + row, "weekday")), row + 2, 1);
    for (let day = first; day <= Math.min(last, range.last); day++) {
      const [week, date] = [(mondayOf(day) - mondayOf(first)) / 7, dateOf(day)];
      if (date.getUTCDate() === 1 && (!isLong || date.getUTCMonth() % 3 === 0) && (!isDense || week < weeks - 2)) {
        put(element("span", {}, dateText(day, isLong && !date.getUTCMonth() ? "year" : "month")), 1, week + 2);
      }
      const cell = put(element(`i.${stateOn(day)}`, { "data-at": cells.length }), day - mondayOf(day) + 2, week + 2);
      cells.push({ day, cell });
    }
    return grid;
  });
  area.classList.add("calendars");
  area.append(...(isLong ? blocks.reverse() : blocks));
  area.addEventListener("pointerover", ({ target }) => target.dataset.at && read(Number(target.dataset.at)));
  area.addEventListener("mouseleave", () => read(null));
  return {
    count: cells.length,
    dayAt: (at) => cells[at].day,
    point(at) {
      area.querySelector(".current")?.classList.remove("current");
      cells[at]?.cell.classList.add("current");
      cells[at]?.cell.scrollIntoView({ block: "nearest" });
    },
    describe: (at) => `${dateText(cells[at].day, "report")}: ${words[stateOn(cells[at].day)]}`,
    legend: ["kept", "missed", "notRecorded"].map((state) => legendKey(`square.${state}`, words[state])),
  };
}

/** Choose days to label that fall on Mondays, months or years, and the style to write them in. */
function dateTicks(first, last, width) {
  const apart = (last - first) / Math.max(2, width / 70);
  const ticks = [];
  if (apart <= 21) {
    const step = [1, 2, 7, 14, 21].find((days) => days >= apart);
    for (let day = mondayOf(Math.floor(first)); day <= last; day += step) ticks.push(day);
    return { ticks: ticks.filter((day) => day >= first), style: "day" };
  }
  const months = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600].find((count) => count * 30.5 >= apart) ?? 1200;
  const year = dateOf(first).getUTCFullYear();
  const start = year - (year % Math.ceil(months / 12));
  for (let month = 0; dayOf(start, month) <= last; month += months) ticks.push(dayOf(start, month));
  return { ticks: ticks.filter((day) => day >= first), style: "month" };
}

/** Put a uPlot in `area`, and return a function that moves its cursor to a day. */
function plot(area, { data, series, x, y, axis, targets, read }) {
  const common = { stroke: colour("muted"), font: AXIS_FONT, ticks: { show: false } };
  const large = Math.max(...y.map(Math.abs)) >= 1e4 && y[1] - y[0] >= 2e3;
  const numbers = large ? new Intl.NumberFormat(words.locale, { notation: "compact", maximumSignificantDigits: 4 }) : NUMBERS;
  const dayLabels = (made, ticks) => {
    const { style } = dateTicks(...x, made.width);
    return ticks.map((day) => dateText(day, style === "month" && !dateOf(day).getUTCMonth() ? "year" : style));
  };
  const drawTargets = (made) => {
    const { ctx, bbox } = made;
    ctx.save();
    ctx.strokeStyle = colour("goal");
    ctx.lineWidth = 1.5 * devicePixelRatio;
    ctx.setLineDash([5 * devicePixelRatio, 4 * devicePixelRatio]);
    for (const target of targets) {
      const height = made.valToPos(target, "y", true);
      ctx.stroke(new Path2D(`M${bbox.left} ${height}h${bbox.width}`));
    }
    ctx.restore();
  };
  const options = {
    width: 300,
    height: CHART_HEIGHT,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { size: 7, fill: colour("text"), width: 0 } },
    scales: { x: { time: false, range: x }, y: { range: y } },
    series: [{}, ...series],
    axes: [
      { ...common, size: 26, grid: { show: false }, splits: (made) => dateTicks(...x, made.width).ticks, values: dayLabels },
      {
        ...common,
        space: 28,
        size: (_, labels) => 12 + 6.5 * most([3, ...(labels ?? []).map((label) => label.length)]),
        grid: { stroke: colour("line"), width: 1 },
        values: (_, ticks) => ticks.map((tick) => numbers.format(tick)),
        ...axis,
      },
    ],
    hooks: { draw: [drawTargets], setCursor: [(made) => read(made.cursor.idx ?? null)] },
  };
  const made = new uPlot(options, data, area);
  // uPlot follows only a mouse that moves, so a finger has to place the cursor.
  for (const type of ["pointerdown", "pointermove"]) {
    made.over.addEventListener(type, ({ pointerType, offsetX, offsetY }) => {
      if (pointerType !== "mouse") made.setCursor({ left: offsetX, top: offsetY });
    });
  }
  plots.set(area, made);
  resizes.observe(area);
  return (day) => made.setCursor({ left: day === null ? -10 : made.valToPos(day, "x"), top: day === null ? -10 : 10 }, false);
}
