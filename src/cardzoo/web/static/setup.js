// The dialog that starts a game or opens a record. It remembers what was last dealt in each game.

import { ask, attempt, byId, make, recall, remember, showRules, warmUp } from "./common.js";
import { openRecord } from "./records.js";

let choices;
let memoryName;
let explanations = 0;

const game = () => choices.games[byId("game").selectedIndex];
const table = () => game().tables[byId("seating").selectedIndex];
const houseRules = () => [...byId("house-rules").querySelectorAll("[name]")];

// `enter(answer)` shows the game that the server has opened.
export function prepareSetup(offered, enter) {
  choices = offered;
  // With other opponents on offer it starts afresh, so that those are preselected.
  memoryName = `setup ${choices.games.map((each) => each.agents)}`;
  byId("game").replaceChildren(...choices.games.map((each) => new Option(each.title, each.name)));
  byId("welcome-games").replaceChildren(...choices.games.map((each) => make("button", { onclick: () => showSetup("", each.name) }, each.title)));
  byId("game").onchange = () => { offer(game().name); warmUp(game().name); };
  byId("seating").onchange = offerAgents;
  byId("house-rules").oninput = ({ target }) => tieToMatch(target);
  byId("setup-form").onchange = explainAgents;
  offer(choices.is_first_game_named ? choices.first_game : recall(memoryName, {}).last);

  byId("setup-rules").onclick = () => begin(() => showRules(game().name, wish().options));
  byId("cancel").onclick = () => byId("setup").close();
  byId("setup-form").onsubmit = (event) => {
    event.preventDefault();
    begin(async () => {
      const wished = wish();
      const settings = { seating: byId("seating").value, ...wished };
      enter(await ask("POST", "games", wished));
      remember(memoryName, { ...recall(memoryName, {}), last: wished.game, [wished.game]: settings });
    });
  };
  byId("record").onchange = () => begin(async () => {
    const [file] = byId("record").files;
    byId("record").value = "";
    enter(await openRecord(file, byId("episode").valueAsNumber));
  });
}

export function showSetup(message = "", name = null) {
  if (name) offer(name);
  byId("setup-message").textContent = message;
  byId("setup").showModal();
  explainAgents();
  warmUp(game().name);
}

// What the chosen names mean, and then whether those agents were trained for the chosen rules.
async function explainAgents() {
  const [{ game: name, options, ...agents }, number] = [wish(), ++explanations];
  const explain = (caveats) => ["opponent", "player"].forEach((seat) => {
    byId(`${seat}-meaning`).textContent = [choices.meanings[agents[seat]], caveats[agents[seat]]?.concat(".")].filter(Boolean).join(" ");
  });
  explain({});
  const caveats = await ask("GET", `caveats/${name}?${new URLSearchParams(options)}`).catch(() => ({}));
  if (number === explanations) explain(caveats);
}

function begin(task) {
  byId("start").disabled = true;
  attempt("setup-message", task).then(() => { byId("start").disabled = false; });
}

function offer(name) {
  byId("game").value = name;
  if (!game()) byId("game").value = choices.first_game;
  const { tables, house_rules: rules, opponent } = game();
  const last = recall(memoryName, {})[game().name];
  byId("seating").replaceChildren(...tables.map(({ title }) => new Option(title)));
  byId("seating").value = last?.seating ?? tables.find((each) => each.opponent === opponent).title;
  byId("house-rules").replaceChildren(...rules.map((rule) => houseRule(rule, last?.options[rule.name])));
  offerAgents();
  if (!last) return;
  byId("opponent").value = last.opponent;
  byId("player").value = last.player ?? "";
}

// A trained network plays only the table that it was trained for.
function offerAgents() {
  const { agents, opponent } = table();
  const options = (prefix) => game().agents.map((name) => Object.assign(new Option(prefix + name, name), { disabled: !agents.includes(name) }));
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

function houseRule({ name, schema, default: usual, needs_match: needsMatch }, last) {
  const kind = schema.anyOf?.[0] ?? schema;
  const input = kind.enum
    ? make("select", { name }, ...kind.enum.map((value) => new Option(value, value, false, value === (last ?? usual))))
    : kind.type === "boolean"
      ? make("input", { name, type: "checkbox", checked: last ?? usual })
      : make("input", { name, ...(kind.type === "integer" ? { type: "number", min: kind.minimum, max: kind.maximum } : { type: "text" }), placeholder: "usual", value: last ?? "" });
  input.classList.toggle("needs-match", needsMatch);
  return make("label", {}, make("span", {}, name.replaceAll("_", " "), make("small", {}, schema.description ?? "")), input);
}

// A target asks for a match, and goes when the match does.
function tieToMatch(changed) {
  const match = houseRules().find(({ name }) => name === "match");
  if (!match) return;
  if (changed.matches(".needs-match") && changed.value) match.checked = true;
  if (!match.checked) for (const input of houseRules()) if (input.matches(".needs-match")) input.value = "";
}

function wish() {
  const options = { ...table().options };
  for (const input of houseRules()) {
    if (input.value !== "") options[input.name] = { checkbox: input.checked, number: input.valueAsNumber }[input.type] ?? input.value;
  }
  return { game: game().name, options, opponent: byId("opponent").value, player: byId("player").value || null };
}
