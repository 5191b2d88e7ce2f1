// Days, numbers and their text. A day is a count of days since 1970, and has no time zone.

const DAY_MS = 86400000;
const DAY_MINUTES = 1440;

const dateOf = (day) => new Date(day * DAY_MS);
const isoOf = (day) => dateOf(day).toISOString().slice(0, 10);
const dayOf = (year, month, date = 1) => Date.UTC(year, month, date) / DAY_MS;
const modulo = (value, by) => ((value % by) + by) % by;
const mondayOf = (day) => day - modulo(day + 3, 7);
const monthOf = (day, later = 0) => dayOf(dateOf(day).getUTCFullYear(), dateOf(day).getUTCMonth() + later);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const least = (values) => values.reduce((a, b) => Math.min(a, b));
const most = (values) => values.reduce((a, b) => Math.max(a, b));
const known = (values) => values.filter((value) => value !== null);

const DATE_STYLES = {
  full: { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  report: { weekday: "short", year: "numeric", month: "short", day: "numeric" },
  date: { year: "numeric", month: "short", day: "numeric" },
  day: { month: "short", day: "numeric" },
  month: { month: "short" },
  monthOfYear: { year: "numeric", month: "short" },
  year: { year: "numeric" },
  weekday: { weekday: "narrow" },
};
const dateFormats = {};

function dateText(day, style = "date") {
  const options = { ...DATE_STYLES[style], timeZone: "UTC" };
  dateFormats[words.locale + style] ??= new Intl.DateTimeFormat(words.locale, options);
  return dateFormats[words.locale + style].format(dateOf(day));
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 9 });

/** Round a computed figure as the reports do: to two places, or below 1 to three digits. */
function rounded(value) {
  const exact = Number(value.toPrecision(14)); // 1.005 must not round as 1.00499…
  const places = Math.abs(exact) < 1 && exact ? Math.min(9, 2 - Math.floor(Math.log10(Math.abs(exact)))) : 2;
  return (Math.sign(exact) * Math.round(Number((Math.abs(exact) * 10 ** places).toPrecision(14)))) / 10 ** places;
}

function clockText(minutes) {
  const time = modulo(Math.round(minutes), DAY_MINUTES);
  return [Math.floor(time / 60), time % 60].map((part) => String(part).padStart(2, "0")).join(":");
}

/** Write one value of a metric, which for a pair is two numbers. */
function valueText(metric, ...parts) {
  if (metric.kind === "time_of_day") return clockText(parts[0]);
  return known(parts).map((part) => NUMBERS.format(part).replace("-", "−")).join("/");
}

function recordText(metric, index) {
  if (metric.kind === "habit") return metric.values[index] ? words.yes : words.no;
  return valueText(metric, metric.values[index], metric.seconds?.[index] ?? null);
}

const withUnit = (metric, text) => (metric.unit ? `${text} ${metric.unit}` : text);

/** Return the index of the first of the sorted days that is `day` or later. */
function indexFrom(days, day) {
  let [low, high] = [0, days.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (days[middle] < day) low = middle + 1;
    else high = middle;
  }
  return low;
}

function indexOn(metric, day) {
  const index = indexFrom(metric.days, day);
  return metric.days[index] === day ? index : null;
}

/** Return a function that puts times of day on a line around these, so that 00:20 follows 23:40. */
function unwrapping(minutes) {
  const angles = minutes.map((time) => (2 * Math.PI * time) / DAY_MINUTES);
  const angle = Math.atan2(sum(angles.map(Math.sin)), sum(angles.map(Math.cos)));
  const opposite = Math.round((angle / (2 * Math.PI)) * DAY_MINUTES) - DAY_MINUTES / 2;
  return (time) => opposite + modulo(time - opposite, DAY_MINUTES);
}

/** The reports' trend: a 30-day mean in which a record's weight halves with each week of age. */
function trendAt(days, values, index) {
  let [total, weights] = [0, 0];
  for (let at = index; at >= 0 && days[index] - days[at] < 30; at--) {
    if (values[at] === null) continue;
    const weight = 0.5 ** ((days[index] - days[at]) / 7);
    total += weight * values[at];
    weights += weight;
  }
  return weights ? total / weights : null;
}

/** Return a metric's records from `first` to `last`. Each line is one number of the value. */
function recordsIn(metric, first, last) {
  const [start, end] = [indexFrom(metric.days, first), indexFrom(metric.days, last + 1)];
  const place = metric.kind === "time_of_day" ? unwrapping(metric.values.slice(start, end)) : (value) => value;
  const days = metric.days.slice(start, end);
  const lines = [metric.values.map(place), ...(metric.seconds ? [metric.seconds] : [])];
  return {
    days,
    lines: lines.map((line) => line.slice(start, end)),
    trends: lines.map((line) => days.map((_, at) => trendAt(metric.days, line, start + at))),
    targets: metric.goal?.target.map(place) ?? [],
  };
}

const PERIODS = {
  day: { start: (day) => day, next: (day) => day + 1, days: 1 },
  week: { start: mondayOf, next: (day) => day + 7, days: 7 },
  month: { start: (day) => monthOf(day), next: (day) => monthOf(day, 1), days: 30 },
};

/** Sum a metric over each whole period that touches the range. One with no record has no sum. */
function sumsBy(period, metric, first, last) {
  const [starts, sums] = [[], []];
  for (let start = PERIODS[period].start(first); start <= last; start = PERIODS[period].next(start)) {
    const end = Math.min(PERIODS[period].next(start), last + 1);
    const values = metric.values.slice(indexFrom(metric.days, start), indexFrom(metric.days, end));
    starts.push(start);
    sums.push(values.length ? Number(sum(values).toPrecision(14)) : null);
  }
  return { starts, sums };
}
