// Sends the form to the server and shows its answer. Users' text is only ever set as text.

const PAUSE_MS = 120;
const CLASSES_SHOWN = 10;
const FULL_BAR = Math.log(20); // Weaker evidence than 20 to 1 never fills a bar.

const $ = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const cells = () => all("[data-column]");
const typed = (input) => input.value.normalize("NFKC").trim();
const box = (slider) => slider.querySelector(".amount input");
const range = (slider) => slider.querySelector("[type=range]");

let token = "";
let stated = new Map(); // The priors that the user has set, oldest first.
let timer;

// Of the requests on one channel, only the latest may show its answer.
const latest = {};
function begin(channel) {
  latest[channel]?.abort();
  latest[channel] = new AbortController();
  return latest[channel].signal;
}

async function send(address, signal, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const method = body === undefined ? "GET" : "POST";
  const response = await fetch(address, { method, headers, body, signal }).catch(() => null);
  if (response?.ok) return response;
  const said = await response?.json().catch(() => null);
  throw { error: document.body.dataset.offline, status: response?.status, ...said };
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function list(id, texts) {
  $(id).replaceChildren(...texts.map((text) => element("li", "", text)));
}

function bar(name, value, figure, start, width, className = "") {
  const fill = element("i", className);
  Object.assign(fill.style, { left: `${100 * start}%`, width: `${100 * width}%` });
  const label = element("span", "", element("b", "", name), value);
  return element("li", "", label, element("span", "figure", figure), element("div", "track", fill));
}

function options() {
  const chosen = { review: typed($("review")) || null, variable: $("variable")?.value };
  if (stated.size) chosen.prior = Object.fromEntries([...stated].map(([c, p]) => [c, `${p}%`]));
  const costs = all("[data-cost]").map((row) => [row.dataset.cost, typed(box(row)) || "1"]);
  const fixed = Object.entries(JSON.parse($("rule").dataset.costs));
  const differing = [...new Map([...fixed, ...costs])].filter(
    ([name, cost]) => cost !== "1" || !costs.some(([label]) => label === name),
  );
  if (costs.length) chosen.costs = Object.fromEntries(differing);
  return chosen;
}

function changed() {
  const signal = begin("case");
  $("answer").ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(() => decide(signal), PAUSE_MS);
}

async function decide(signal) {
  const filled = cells().filter((cell) => cell.value.trim());
  const row = Object.fromEntries(filled.map((cell) => [cell.dataset.column, cell.value]));
  let answer, failure;
  try {
    // The browser gives half a date as a blank, which would count as not known.
    const column = cells().find((cell) => cell.validity.badInput)?.dataset.column;
    if (column !== undefined) throw { error: `${column}: ${$("case").dataset.unfinished}`, column };
    const body = JSON.stringify({ rows: [row], story: true, reasons: 0, ...options() });
    answer = await (await send("decide", signal, body)).json();
  } catch (thrown) {
    failure = { error: document.body.dataset.offline, ...thrown };
  }
  if (signal.aborted) return;
  for (const cell of cells()) cell.ariaInvalid = String(cell.dataset.column === failure?.column);
  $("error").textContent = $("glance").textContent = failure?.error ?? "";
  $("glance").classList.toggle("failed", !answer);
  $("result").hidden = !answer;
  $("blank").hidden = filled.length > 0;
  if (answer) show(answer.rows[0].story, (filled.length && answer.warnings) || []);
  $("answer").ariaBusy = "false";
}

function show(story, warnings) {
  for (const id of ["decision", "risk", "verdict", "leader", "rival"]) $(id).textContent = story[id];
  $("glance").textContent = `${story.decision} · ${story.risk}`;
  list("warnings", warnings);
  list("remarks", story.remarks);
  const likeliest = [...story.chances].sort((a, b) => b.posterior - a.posterior);
  $("chances").replaceChildren(
    ...likeliest.slice(0, CLASSES_SHOWN).map((c) => bar(c.label, "", c.text, 0, c.posterior)),
  );
  const sizes = story.steps.map((step) => Math.abs(step.log_factor));
  const longest = Math.max(FULL_BAR, ...sizes.filter((size) => size < 1e200));
  $("steps").replaceChildren(
    ...story.steps.map((step, k) => {
      const width = Math.min(sizes[k] / longest, 1) / 2;
      const [start, side] = step.log_factor < 0 ? [0.5 - width, "against"] : [0.5, ""];
      return bar(step.name, step.value, step.effect, start, width, side);
    }),
  );
  all("[data-prior]").forEach((row, k) => {
    if (stated.has(row.dataset.prior)) return;
    const share = 100 * story.chances[k].prior;
    range(row).value = share;
    const beingCleared = box(row) === document.activeElement && !box(row).value;
    if (!beingCleared) box(row).value = Number(share.toPrecision(share > 99 ? 6 : 4));
  });
}

// The server shares out what the stated priors leave, so the oldest give way to a new one.
function statePrior(label, share) {
  stated.delete(label);
  if (share) stated.set(label, share);
  const total = () => [...stated.values()].reduce((sum, own) => sum + Number(own), 0);
  const classes = all("[data-prior]").length;
  while (stated.size > 1 && (stated.size === classes || total() > 100)) {
    stated.delete(stated.keys().next().value);
  }
}

function moved({ target }) {
  const row = target.closest(".slider");
  if (row && target.type === "range") box(row).value = target.value;
  else if (row) range(row).value = Number(typed(target)) || 0;
  if (row && "prior" in row.dataset) statePrior(row.dataset.prior, typed(box(row)).replace(/%$/, ""));
  ruleChanged();
}

function restore() {
  stated = new Map();
  for (const row of all("[data-cost]")) range(row).value = Number(box(row).value) || 1;
  ruleChanged();
}

function ruleChanged() {
  if ($("file-status").firstElementChild) forgetFile(); // It was decided under the rule before.
  changed();
}

async function suggest({ target }) {
  if (!target.list) return;
  const signal = begin("levels");
  const body = JSON.stringify({ column: target.dataset.column, text: target.value });
  const levels = await send("levels", signal, body).then((r) => r.json()).catch(() => []);
  if (!signal.aborted) target.list.replaceChildren(...levels.map((level) => new Option("", level)));
}

function forgetFile() {
  URL.revokeObjectURL($("file-status").firstElementChild?.href);
  for (const id of ["file-status", "file-error", "file-warnings"]) $(id).replaceChildren();
}

async function decideFile(file) {
  const signal = begin("file");
  const { limit, large, working } = $("files").dataset;
  const format = $("format").value;
  forgetFile();
  try {
    if (file.size > Number(limit)) throw { error: large };
    $("file-status").textContent = working;
    const query = new URLSearchParams({ name: file.name, format, options: JSON.stringify(options()) });
    const response = await send(`decide/file?${query}`, signal, file);
    const content = await response.blob();
    if (signal.aborted) return;
    const download = `${file.name.replace(/\.[^.]*$/, "")}-decisions.${format}`;
    const link = Object.assign(element("a", "", download), { download });
    link.href = URL.createObjectURL(content);
    $("file-status").replaceChildren(link);
    list("file-warnings", JSON.parse(decodeURIComponent(response.headers.get("warnings"))));
    link.click();
  } catch (failure) {
    if (signal.aborted) return;
    $("file-status").replaceChildren();
    $("file-error").textContent = failure.error ?? document.body.dataset.offline;
  }
}

// A link cannot carry the token, so another page is fetched and takes this one's place.
async function open(address, focused) {
  const signal = begin("page");
  let html;
  try {
    html = await (await send(address, signal)).text();
  } catch (failure) {
    if (signal.aborted) return;
    $("error").textContent = failure.status === 401 && $("gate") ? $("gate").dataset.wrong : failure.error;
    if ($("result")) $("result").hidden = true;
    return;
  }
  if (signal.aborted) return;
  const values = new Map(cells().map((cell) => [cell.dataset.column, cell.value]));
  const page = new DOMParser().parseFromString(html, "text/html");
  page.querySelector("noscript").remove();
  begin("file");
  document.title = page.title;
  document.body.replaceWith(page.body);
  for (const cell of cells()) cell.value = values.get(cell.dataset.column) ?? "";
  document.querySelector(focused)?.focus();
  start();
}

function start() {
  const on = (id, type, listener) => $(id)?.addEventListener(type, listener);
  on("gate", "submit", () => {
    token = typed($("token")).replace(/[^!-~]/g, "?");
    open(location.href, "[data-column]");
  });
  if (!$("case")) return;
  on("case", "input", changed);
  on("case", "keyup", ({ target }) => target.type === "date" && changed());
  on("case", "reset", changed);
  on("case", "input", suggest);
  on("case", "focusin", suggest);
  on("rule", "input", moved);
  on("rule", "reset", () => setTimeout(restore));
  on("find", "input", ({ target }) => {
    const text = target.value.trim().toLowerCase();
    for (const cell of cells()) cell.parentNode.hidden = !cell.dataset.column.toLowerCase().includes(text);
  });
  on("variable", "change", ({ target }) => {
    begin("case");
    $("answer").ariaBusy = "true";
    open(`?${new URLSearchParams({ variable: target.value })}`, "#variable");
  });
  on("file", "change", ({ target }) => {
    if (target.files.length) decideFile(target.files[0]);
    target.value = "";
  });
  restore();
}

addEventListener("submit", (event) => event.preventDefault());
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files") || !$("files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type !== "drop") return;
    $("files").scrollIntoView({ block: "nearest" });
    decideFile(event.dataTransfer.files[0]);
  });
}
start();
