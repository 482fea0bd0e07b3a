// The dialog that starts a game or opens a record.

import { byId, make, showRules } from "./common.js";

const MAX_RECORD_BYTES = 200_000_000;

// `open(path, body)` asks the server for a game and shows it.
export function prepareSetup(choices, open) {
  const game = () => choices.games[byId("game").selectedIndex];
  byId("game").replaceChildren(...choices.games.map((each) => new Option(each.title, each.name, false, each.name === choices.first_game)));
  byId("game").onchange = () => offer(game());
  byId("seating").onchange = () => offerAgents(game());
  offer(game());

  byId("setup-rules").onclick = () => attempt(() => showRules(game()));
  byId("cancel").onclick = () => byId("setup").close();
  byId("setup-form").onsubmit = (event) => {
    event.preventDefault();
    attempt(() => open("games", wish(game())));
  };
  byId("record").onchange = () => attempt(async () => open("records", await recordLine()));
}

export function showSetup(message = "") {
  byId("setup-message").textContent = message;
  byId("setup").showModal();
}

async function attempt(task) {
  byId("setup-message").textContent = "";
  try {
    await task();
  } catch (error) {
    byId("setup-message").textContent = error.message;
  }
}

function offer(game) {
  byId("seating").replaceChildren(...game.tables.map((table) => new Option(table.title)));
  byId("seating").selectedIndex = game.tables.findIndex((table) => table.opponent === game.opponent);
  byId("house-rules").replaceChildren(...game.house_rules.map(houseRule));
  offerAgents(game);
}

// A trained network plays only the table that it was trained for.
function offerAgents(game) {
  const { agents, opponent } = game.tables[byId("seating").selectedIndex];
  const options = (prefix) => game.agents.map((name) => Object.assign(new Option(prefix + name, name), { disabled: !agents.includes(name) }));
  refill(byId("opponent"), options(""), opponent);
  refill(byId("player"), [new Option("you", ""), ...options("watch ")], "");
}

// The person's own choice stays while it is on offer.
function refill(select, options, usual) {
  const own = select.selectedOptions[0]?.defaultSelected === false ? select.value : null;
  for (const option of options) option.defaultSelected = option.value === usual;
  select.replaceChildren(...options);
  select.value = options.some((option) => option.value === own && !option.disabled) ? own : usual;
}

function houseRule({ name, schema, default: usual }) {
  const kind = schema.anyOf?.[0] ?? schema;
  const input = kind.enum
    ? make("select", { name }, ...kind.enum.map((value) => new Option(value, value, false, value === usual)))
    : kind.type === "boolean"
      ? make("input", { name, type: "checkbox", checked: usual })
      : make("input", { name, type: "number", min: kind.minimum, max: kind.maximum, placeholder: "usual" });
  return make("label", {}, make("span", {}, name.replaceAll("_", " "), make("small", {}, schema.description ?? "")), input);
}

function wish(game) {
  const options = { ...game.tables[byId("seating").selectedIndex].options };
  for (const input of byId("house-rules").querySelectorAll("[name]")) {
    if (input.value !== "") options[input.name] = input.type === "checkbox" ? input.checked : input.value;
  }
  return { game: game.name, options, opponent: byId("opponent").value, player: byId("player").value || null };
}

// Only the chosen episode's line is sent.
async function recordLine() {
  const [file] = byId("record").files;
  byId("record").value = "";
  if (file.size > MAX_RECORD_BYTES) throw new Error(`${file.name} is larger than the limit of ${MAX_RECORD_BYTES.toLocaleString("en")} bytes.`);
  const lines = (await file.text()).split("\n").filter((line) => line.trim());
  const line = lines[byId("episode").valueAsNumber - 1];
  if (!lines.length) throw new Error(`${file.name} holds no episodes.`);
  if (!line) throw new Error(`The episode must be from 1 to ${lines.length}, the episodes in ${file.name}.`);
  return line;
}
