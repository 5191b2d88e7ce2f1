// The page: signing in, then today, the goals, the charts and the days' reports.

const root = document.documentElement;
const REPORTS_AT_ONCE = 14;
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

/** A browser may refuse storage, and the page then only forgets sooner. */
function remembered(storage, name, value) {
  try {
    if (value === null) window[storage].removeItem(`surefoot-${name}`);
    else if (value !== undefined) window[storage].setItem(`surefoot-${name}`, value);
    return window[storage].getItem(`surefoot-${name}`);
  } catch {
    return null;
  }
}

const state = {
  records: JSON.parse(document.getElementById("records").textContent),
  key: "served" in root.dataset ? remembered("sessionStorage", "key") : null,
  language: root.dataset.language || remembered("localStorage", "language") || navigator.language.slice(0, 2),
  theme: remembered("localStorage", "theme"),
  range: null,
  trouble: null,
};

const allMetrics = () => state.records.verticals.flatMap((vertical) => vertical.metrics);
const reportDays = () =>
  [...new Set(state.records.verticals.flatMap(({ reports }) => reports.map(([day]) => day)))].sort((a, b) => b - a);
const section = (id, title, ...children) =>
  element("section", { id, "aria-labelledby": `${id}-title` }, element("h2", { id: `${id}-title` }, title), children);
const amount = (metric, text) => element("p.amount", {}, text, metric.unit && element("small", {}, ` ${metric.unit}`));

/** Ask the server for the records as they stand by this browser's clock. The key goes in headers. */
async function load(key) {
  const now = new Date(Date.now() - new Date().getTimezoneOffset() * 60000).toISOString().slice(0, 16);
  const keys = key ? { "X-Api-Key": key, Authorization: `Bearer ${key}` } : {};
  try {
    const options = { headers: { Accept: "application/json", ...keys }, redirect: "error" };
    const response = await fetch(`?now=${now}`, options);
    if ([401, 403].includes(response.status)) return signOut(() => words.refused);
    if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.status);
    Object.assign(state, { records: await response.json(), key, trouble: null });
    remembered("sessionStorage", "key", key);
  } catch (error) {
    state.trouble = () => words.failed(error.message);
  }
  render();
}

function signOut(trouble = null) {
  remembered("sessionStorage", "key", null);
  Object.assign(state, { records: null, key: null, range: null, trouble });
  render();
}

function render() {
  const focused = document.activeElement?.id;
  words = state.language === "zh" ? WORDS.zh : WORDS.en;
  root.lang = words.locale;
  root.dataset.theme = state.theme ?? (darkSystem.matches ? "dark" : "light");
  document.title = `${words.title} · Surefoot`;
  forgetCharts();
  const trouble = state.trouble && element("p.trouble", { role: "alert" }, state.trouble());
  const main = element("main", {}, state.records ? [trouble, dashboard()] : signIn(trouble));
  document.getElementById("page").replaceChildren(header(), main);
  (document.getElementById(focused || "key") ?? document.getElementById("key"))?.focus({ preventScroll: true });
}

function header() {
  const choice = (id, text, value) => {
    const click = () => {
      state[id] = value;
      remembered("localStorage", id, value);
      render();
    };
    return element("button", { id, click }, text);
  };
  const theme = root.dataset.theme === "dark" ? "light" : "dark";
  const { today, user } = state.records ?? {};
  const subtitle = state.records && [dateText(today, "full"), user].filter(Boolean).join(" · ");
  return element(
    "header", {},
    element("div", {}, element("h1", {}, words.title), element("p.muted", {}, subtitle)),
    element(
      "div.buttons", {},
      choice("language", words.otherLanguage, words === WORDS.zh ? "en" : "zh"),
      choice("theme", words[theme], theme),
      state.key && element("button", { click: () => signOut() }, words.signOut),
    ),
  );
}

function signIn(trouble) {
  // The field has no name, so not even a form that was really submitted could put it in a URL.
  const field = element("input", { id: "key", type: "password", required: true, autocomplete: "current-password" });
  const submit = (event) => {
    event.preventDefault();
    load(field.value.trim());
  };
  return element(
    "form.card.sign-in", { submit },
    element("label", { for: "key" }, words.key),
    element("p.muted", {}, words.keyHelp),
    field,
    trouble,
    element("button.primary", { type: "submit" }, words.open),
  );
}

function dashboard() {
  const { today, verticals } = state.records;
  const days = reportDays();
  const problems = verticals.flatMap((vertical) => vertical.problems);
  const unreadable = problems.length > 0 && element(
    "details.card.problems", {},
    element("summary", {}, words.unreadable(problems.length)),
    element("ul", {}, problems.map((problem) => element("li", {}, problem))),
  );
  if (!days.length) return [unreadable, element("p.card.empty", {}, words.empty)];

  const lastDay = days.find((day) => day <= today);
  state.range ??= today - lastDay < 60 ? "90" : today - lastDay < 300 ? "365" : "all";
  const inRange = element("div");
  const draw = () => {
    const first = state.range === "all" ? Math.min(days.at(-1), today - 6) : today - Number(state.range) + 1;
    const reports = reportsSection(days.filter((day) => day >= first));
    forgetCharts();
    inRange.replaceChildren(...chartSections({ first, last: today }, reports.openDay), reports.section);
  };
  draw();
  return [unreadable, todaySection(lastDay), goalsSection(), element("div", {}, rangeChoice(draw), inRange)];
}

function todaySection(lastDay) {
  const { today } = state.records;
  if (lastDay !== today) {
    const last = lastDay === undefined ? "" : dateText(lastDay);
    return section("today", words.today, element("p.card.muted", {}, words.nothingToday(last)));
  }
  const tiles = allMetrics().filter((metric) => metric.latest === today).map((metric) => {
    const change = !["habit", "total"].includes(metric.kind) && metric.change;
    return element(
      "li", {},
      element("p.name", { title: metric.name }, metric.label),
      amount(metric, recordText(metric, indexOn(metric, today))),
      change && element("p.muted", {}, words.sincePrevious(change)),
    );
  });
  const notes = reportsOn(today).flatMap(({ entries, text }) => [...entries, ["", text, []]]).filter(([, note]) => note);
  return section(
    "today", words.today,
    element("div.card", {}, tiles.length > 0 && element("ul.tiles", {}, tiles), entryList(notes)),
  );
}

function goalsSection() {
  const cards = allMetrics().filter((metric) => metric.goal).map((metric) => {
    const { goal, kind } = metric;
    const isTick = kind === "habit" && goal.period === "day";
    const aim = (kind === "time_of_day" ? words.goalTimes : words.goalTypes)[goal.type](
      withUnit(metric, valueText(metric, ...goal.target)),
    );
    const over = goal.over && (kind === "time_of_day" ? goal.over : withUnit(metric, goal.over));
    const standing = goal.met ? `✓ ${words.met}` : over ? words.over(over) : goal.percent === null ? words.notMet : `${goal.percent}%`;
    const used = kind === "total" && goal.target[0] > 0 ? (100 * goal.value[0]) / goal.target[0] : 100 * (goal.met || !!over);
    const bar = element("i");
    bar.style.width = `${Math.max(0, Math.min(100, goal.percent ?? used))}%`;
    const remarks = [
      goal.period === "week" ? words.thisWeek : metric.latest !== state.records.today && dateText(metric.latest),
      metric.streak > 1 && words.streak(metric.streak, goal.period),
      goal.projected && words.projected(dateText(goal.projected)),
    ];
    return element(
      `li.card.${goal.met ? "met" : over ? "over" : "open"}`, {},
      element("div.row", {}, element("h3", { title: metric.name }, metric.label), element("p.standing", {}, standing)),
      element(
        "div.row", {},
        amount(metric, isTick ? (goal.value[0] ? words.yes : words.no) : valueText(metric, ...goal.value)),
        element("p.muted", {}, goal.period === "week" ? words.weekly(aim) : !isTick && aim),
      ),
      element("div.progress", { "aria-hidden": "true" }, bar),
      element("p.muted", {}, remarks.filter(Boolean).join(" · ")),
    );
  });
  return cards.length > 0 && section("goals", words.goals, element("ul.goals", {}, cards));
}

function rangeChoice(draw) {
  const options = Object.entries(words.ranges).map(([value, text]) => {
    const change = () => {
      state.range = value;
      draw();
    };
    const radio = { id: `range-${value}`, type: "radio", name: "range", checked: value === state.range, change };
    return element("label", {}, element("input", radio), element("span", {}, text));
  });
  return element(
    "nav.ranges", {},
    element("div", { role: "radiogroup", "aria-label": words.range }, options),
    element("a", { href: "#reports" }, words.toReports),
  );
}

function chartSections(range, openDay) {
  const card = (metric) => {
    // All time is each metric's own, so that a new one is not a sliver beside ten years.
    const own = state.range === "all" ? { ...range, first: Math.min(metric.days[0], range.last - 6) } : range;
    const records = recordsIn(metric, own.first, own.last);
    const latest = metric.latest !== undefined && element(
      "div.latest", {},
      element("p.muted", {}, metric.latest === range.last ? words.today : dateText(metric.latest)),
      amount(metric, recordText(metric, indexOn(metric, metric.latest))),
    );
    const body = records.days.length
      ? [figureList(metric, records), chartOf(metric, records, own, openDay)]
      : element("p.muted", {}, words.noneInRange);
    return element(
      "article.card", { "data-metric": metric.name, "data-kind": metric.kind },
      element("div.row", {}, element("h3", { title: metric.name }, metric.label), latest),
      body,
    );
  };
  return state.records.verticals
    .filter(({ metrics }) => metrics.length)
    .map(({ name, metrics }, at) => section(`vertical-${at}`, name, element("div.charts", {}, metrics.map(card))));
}

function figureList(metric, { days, lines }) {
  const [values] = lines;
  const means = valueText(metric, ...lines.map(known).filter((line) => line.length).map(mean).map(rounded));
  const extreme = (value) => valueText(metric, ...lines.map((line) => line[values.indexOf(value)]));
  const isClock = metric.kind === "time_of_day";
  const count = [words.daysRecorded, NUMBERS.format(days.length)];
  const figures = {
    habit: () => [
      [words.kept, words.keptOf(NUMBERS.format(values.filter(Boolean).length), days.length)],
      [words.longestStreak, words.periods(metric.longestStreak, metric.goal?.period ?? "day")],
    ],
    total: () => [[words.total, valueText(metric, Number(sum(values).toPrecision(14)))], [words.dailyMean, means], count],
  }[metric.kind]?.() ?? [
    [words.mean, means],
    [isClock ? words.earliest : words.lowest, extreme(least(values))],
    [isClock ? words.latest : words.highest, extreme(most(values))],
    count,
  ];
  return element("dl.figures", {}, figures.map(([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text))));
}

function reportOn(vertical, day) {
  vertical.byDay ??= new Map(vertical.reports.map((report) => [report[0], report]));
  if (!vertical.byDay.has(day)) return null;
  const [, entries = [], text = "", assessment = "", recommendations = "", replaced = []] = vertical.byDay.get(day);
  return { vertical, entries, text, assessment, recommendations, replaced };
}

const reportsOn = (day) => state.records.verticals.map((vertical) => reportOn(vertical, day)).filter(Boolean);
const proseOf = (report) => [...report.entries.map(([, note]) => note), report.text, report.assessment, report.recommendations];

function entryList(entries) {
  const item = ([time, note, values]) =>
    element("li", {}, time && element("time", {}, time), values.length > 0 && element("b", {}, values.join(", ")), note && element("span.prose", {}, note));
  return entries.length > 0 && element("ul.entries", {}, entries.map(item));
}

function dayReport(day, open) {
  const valuesOf = ({ vertical }) =>
    vertical.metrics
      .filter((metric) => indexOn(metric, day) !== null)
      .map((metric) => [metric.label, withUnit(metric, recordText(metric, indexOn(metric, day)))]);
  const prose = (title, text) => text && [element("h4", {}, title), element("p.prose", {}, text)];
  const part = (report) => element(
    "div", {},
    element("h3", {}, report.vertical.name),
    element("ul.values", {}, valuesOf(report).map(([name, text]) => element("li", {}, `${name} `, element("b", {}, text)))),
    entryList(report.entries),
    report.text && element("p.prose", {}, report.text),
    prose(words.assessment, report.assessment),
    prose(words.recommendations, report.recommendations),
    prose(words.replaced, report.replaced.join("\n")),
  );
  const reports = reportsOn(day);
  const glance = reports.flatMap(proseOf).find(Boolean) ?? reports.flatMap(valuesOf).map((pair) => pair.join(" ")).join(" · ");
  return element(
    "details", { open },
    element("summary", {}, element("time", { datetime: isoOf(day) }, dateText(day, "report")), element("span.muted", {}, glance)),
    element("div.parts", {}, reports.map(part)),
  );
}

function reportsSection(days) {
  const list = element("div.card.days");
  const show = () => {
    const wanted = search.value.trim().toLowerCase();
    const last = upTo.value ? upTo.valueAsNumber / DAY_MS : Infinity;
    const mentions = (day) => reportsOn(day).flatMap(proseOf).some((text) => text.toLowerCase().includes(wanted));
    const found = days.filter((day) => day <= last && (!wanted || mentions(day)));
    const addFrom = (start) => {
      const end = start + REPORTS_AT_ONCE;
      const added = found.slice(start, end).map((day, at) => dayReport(day, start + at === 0));
      const click = ({ target }) => {
        target.remove();
        addFrom(end)[0].firstChild.focus();
      };
      list.append(...added, ...(found.length > end ? [element("button", { click }, words.more(found.length - end))] : []));
      return added;
    };
    list.replaceChildren(found.length ? "" : element("p.muted", {}, words.noReports));
    addFrom(0);
  };
  const search = element("input", { id: "search", type: "search", placeholder: words.search, "aria-label": words.search, input: show });
  const upTo = element("input", { id: "up-to", type: "date", change: show });
  show();
  return {
    section: section("reports", words.reports, element("div.filters", {}, search, element("label.muted", {}, words.upTo, upTo)), list),
    openDay(day) {
      [search.value, upTo.value] = ["", isoOf(day)];
      show();
      list.querySelector("summary")?.focus();
    },
  };
}

darkSystem.addEventListener("change", render);
if (state.key) load(state.key);
else render();
// A server without users has sent the records already, but as of its own day.
if ("served" in root.dataset && state.records && !state.key && new Date().getTimezoneOffset()) load(null);
