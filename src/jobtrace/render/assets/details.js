// Everything known about one span.

const LONG_VALUE = 30;
const STATE_MEANINGS = {
  unfinished: "Unfinished: its process ended before it did.",
  running: "Still running when this report was made.",
  placeholder: "A placeholder: this parent is missing from the trace, and is drawn around its children.",
};

function detailsOf(run, span, { close, goTo }) {
  const { error, events = [], links = [] } = run.extras[span] ?? {};
  const category = run.categoryOf(span);
  const problem = STATE_MEANINGS[run.stateOf(span)] ?? (run.hasFailed(span) ? `Failed: ${error || "no message"}` : "");
  const closer = Object.assign(element("button", "icon", "✕"), { ariaLabel: "Close the details", onclick: close });
  const sections = [
    element("section", "",
      element("h2", "", element("span", "name", run.nameOf(span)), closer),
      category ? element("p", "about", swatch(category.colour), `${category.name}: ${category.meaning}`) : null,
      problem ? element("p", run.hasFailed(span) ? "problem" : "about", problem) : null,
      table(timing(run, span))),
    cpuSection(run, span),
    section("Attributes", run.pairs(run.attributes[span])),
    ...events.map(([time, name, places]) => section("Event", [["name", name], ["at", duration(time)], ...run.pairs(places)])),
    ...links.map(([traceId, spanId, places]) => {
      const target = traceId === run.traceId ? run.spanWithId(spanId) : undefined;
      const jump = target === undefined ? null : element("button", "link", run.nameOf(target).slice(0, 24));
      jump?.addEventListener("click", () => goTo(target));
      return section("Link", [["span", jump ?? spanId], ...(jump ? [] : [["trace", traceId]]), ...run.pairs(places)]);
    }),
    section("Resource", run.pairs(run.resources[run.resource[span]] ?? [])),
  ];
  return sections.filter(Boolean);
}

function timing(run, span) {
  const share = (time) => `${duration(time)} (${run.wall ? Math.round((100 * time) / run.wall) : 0}% of the run)`;
  const repeats = run.repeats(span);
  let critical = 0;
  for (let inner = span; inner < run.after[span]; inner++) {
    // A fold or a sample shares its stretch with its parent, and stands for only a part of it.
    const isSpread = run.folds[inner] || run.estimates[inner];
    const weight = !isSpread ? 1 : inner === span ? Math.min(1, run.busy(span) / run.length[span]) : 0;
    run.critical[inner]?.forEach((moment, at) => (critical += weight * (at % 2 ? moment : -moment)));
  }
  const rows = [
    repeats && [run.folds[span] ? "Folded calls" : "Spans", repeats[0].toLocaleString("en")],
    repeats && ["Their total", duration(run.busy(span))],
    run.folds[span] && ["The longest", duration(repeats[2] * SECOND)],
    [repeats ? "First to last" : "Duration", share(run.length[span])],
    ["Starts at", duration(run.start[span])],
    ["On the critical path", critical ? duration(critical) : "no"],
    run.resolutions[span] && ["Stamps' resolution", `${run.resolutions[span]} s`],
    run.id[span] && ["Span id", run.id[span]],
  ];
  return rows.filter(Boolean);
}

function cpuSection(run, span) {
  const [cpu, wait] = ["jobtrace.cpu_s", "jobtrace.cpu_wait_s"].map((key) => Number(run.attribute(span, key)) * SECOND);
  if (!(cpu >= 0) || !run.length[span]) return null;
  const parts = [
    ["Running", cpu, categoryNamed("compute").colour],
    ["Waiting for a CPU", wait, categoryNamed("cpu_wait").colour],
    ["Other waiting", Math.max(0, run.length[span] - cpu - (wait || 0)), "var(--neutral)"],
  ].filter(([, time]) => time >= 0);
  const bar = element("div", "ledger-bar");
  for (const [, time, colour] of parts) bar.appendChild(swatch(colour, "")).style.flex = (1000 * time) / run.length[span];
  return element("section", "", element("h3", "", "Its thread"), bar, table(parts.map(([what, time]) => [what, duration(time)])));
}

function section(title, pairs) {
  return pairs.length ? element("section", "", element("h3", "", title), table(pairs)) : null;
}

function table(pairs) {
  const list = element("dl");
  for (const [key, value] of pairs) {
    const style = value.length > LONG_VALUE ? "long" : "";
    list.append(element("dt", style, key), element("dd", style, value));
  }
  return list;
}
