// The course of a game in the page. The server decides all; the page only pairs clicks with the moves on offer.

import { ask, byId, showRules } from "./common.js";
import { adviceLine, drawAdvice, drawList, drawScene, fitCards } from "./draw.js";
import { placesOfCards, slideCards } from "./motion.js";
import { prepareSetup, showSetup } from "./setup.js";

const LINGER = 2.2; // a finished trick stays for so many times the pace
const COUNT = 6; // and the count of a deal that is being watched
const SLIDE = 0.3; // and a card slides for this part of it
const SLOW_ANSWER_MS = 1500;
const CONFLICT = 409;

let choices; // games and agents
let state = null; // the server's last word on the game
let chosen = []; // the clicks of an unfinished move
let advice = null; // the hint on show, with its agent
let running = true; // whether a watched game goes on by itself
let busy = false;
let timer;
let usesKeys = false;

const game = () => choices.games.find((each) => each.name === state.game);
const offered = () => [...document.querySelectorAll("[data-key]")];
const begins = (clicks, start) => start.every((key, index) => clicks[index] === key);
const say = (text) => { byId("message").textContent = text; };

// One request at a time: a click that comes in meanwhile is dropped.
async function alone(task) {
  if (busy) return;
  clearTimeout(timer);
  busy = document.body.ariaBusy = true;
  const slow = setTimeout(() => {
    byId(byId("setup").open ? "setup-message" : "status").textContent = "Working… A game or bot is compiled on its first use.";
  }, SLOW_ANSWER_MS);
  try {
    await task();
  } finally {
    clearTimeout(slow);
    busy = document.body.ariaBusy = false;
  }
}

function change(path, details, onAnswer = accept) {
  return alone(async () => {
    try {
      onAnswer(await ask("POST", `games/${state.key}/${path}`, { version: state.version, ...details }));
    } catch (error) {
      if (error.status === CONFLICT) await ask("GET", `games/${state.key}`).then(accept, () => {});
      else running = false;
      draw();
      byId("retry").hidden = state.watching || state.waits_for !== "bot" || error.status === CONFLICT;
      say(error.message);
    }
  });
}

function open(path, body) {
  return alone(async () => {
    const opened = await ask("POST", path, body);
    if (state) await ask("DELETE", `games/${state.key}`);
    byId("setup").close();
    enter(opened, path === "games" ? body : null);
  });
}

// The address names the game, and the history keeps the wish that started it, so a reload finds both again.
function enter(opened, wish) {
  history.replaceState(wish, "", `#${opened.key}`);
  running = !opened.is_record;
  state = opened;
  byId("adviser").replaceChildren(...state.advisers.map((name) => new Option(name, name, false, name === state.adviser)));
  show(opened);
}

function accept(answer) {
  const before = placesOfCards();
  show(answer);
  slideCards(before, SLIDE * byId("pace").value);
}

function show(answer) {
  state = answer;
  chosen = [];
  advice = null;
  byId("retry").hidden = true;
  say("");
  draw();
  schedule();
  if (usesKeys && !state.watching && !document.querySelector("dialog[open]")) {
    (offered()[0] ?? document.querySelector("footer .offer:not([hidden])"))?.focus();
  }
  bringIntoSight();
}

// Where the table is too tall: the person's own cards, and above all the one to click next.
function bringIntoSight() {
  const next = document.querySelector(".hinted") ?? document.querySelector(".target") ?? offered()[0];
  if (next) for (const each of [byId("table").lastChild, next]) each.scrollIntoView({ block: "nearest" });
}

function schedule() {
  clearTimeout(timer);
  const goesOn = state.watching ? running && state.waits_for : state.waits_for === "bot";
  const times = state.waits_for === "deal" ? COUNT : state.scene.linger ? LINGER : 1;
  if (goesOn) timer = setTimeout(goOn, times * byId("pace").value);
}

// A game stands still while a dialog covers it.
function goOn() {
  if (!document.querySelector("dialog[open]")) change("next");
}

function draw() {
  const marks = new Map();
  for (const { clicks } of state.moves) marks.set(clicks[0], chosen.length ? "other" : "");
  for (const { clicks } of state.moves) {
    if (chosen.length && begins(clicks, chosen)) marks.set(clicks[chosen.length], "target");
  }
  for (const key of chosen) marks.set(key, "chosen");
  if (advice && begins(advice.clicks, chosen)) {
    const next = advice.clicks.slice(chosen.length, state.watching ? undefined : chosen.length + 1);
    for (const key of next) marks.set(key, "hinted");
  }
  drawScene(state.scene, marks);
  drawAdvice(advice?.options ?? [], advice?.move, ({ move, clicks }) => showAdvice({ ...advice, move, clicks }));
  if (advice) byId("last-move").textContent = adviceLine(advice);
  if (chosen.length) byId("status").textContent = "Now choose where it goes";
  drawList("log", state.log.toReversed());
  drawControls();
  const { title, count } = state.scene;
  fitCards([state.key, title, count.length, innerWidth, innerHeight].join(), !state.watching && !count.length);
}

function drawControls() {
  const { watching, waits_for: waitsFor, step, steps } = state;
  document.body.dataset.version = state.version;
  byId("rules").disabled = false;
  byId("hint").disabled = waitsFor !== (watching ? "bot" : "you");
  byId("deal").hidden = watching || waitsFor !== "deal";
  byId("again").hidden = Boolean(waitsFor) || !history.state;
  byId("download").hidden = Boolean(waitsFor);
  byId("download").href = `/api/games/${state.key}/record`;
  byId("controls").hidden = !watching;
  byId("back").disabled = step === 0;
  byId("run").disabled = byId("forward").disabled = !waitsFor;
  byId("run").textContent = running && waitsFor ? "Pause" : "Play";
  Object.assign(byId("step"), { max: steps, value: step });
  byId("step-number").textContent = `${step} / ${steps}`;
}

function click(key) {
  const goesOn = state.moves.filter((move) => begins(move.clicks, [...chosen, key]));
  const complete = goesOn.find((move) => move.clicks.length === chosen.length + 1);
  if (complete) return change("move", { action: complete.action });
  // A click that fits no begun move may begin another, but never makes one.
  const beginsAnother = !chosen.includes(key) && state.moves.some(({ clicks }) => clicks[0] === key && clicks.length > 1);
  chosen = goesOn.length ? [...chosen, key] : beginsAnother ? [key] : [];
  draw();
  if (chosen.length) bringIntoSight();
  if (usesKeys) (document.querySelector(".hinted") ?? document.querySelector(".target") ?? offered().find((each) => each.dataset.key === key))?.focus();
}

function hint() {
  if (byId("hint").disabled) return;
  running = false;
  const agent = byId("adviser").value;
  change("hint", { agent }, (answer) => showAdvice({ agent, ...answer }));
}

function showAdvice(given) {
  chosen = [];
  advice = given;
  say("");
  draw();
  bringIntoSight();
  if (usesKeys) document.querySelector(".hinted")?.focus();
}

function wind(path, details) {
  running = false;
  change(path, details);
}

function onKey(event) {
  usesKeys = true;
  const inUse = event.target.matches("input, select") || document.querySelector("dialog[open]");
  if (!state || inUse || event.ctrlKey || event.metaKey || event.altKey) return;
  const direction = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const shortcut = { h: "hint", r: "rules", n: "new" }[event.key.toLowerCase()];
  if (direction && state.watching) {
    byId(direction > 0 ? "forward" : "back").click();
  } else if (direction) {
    const ring = offered().filter((each) => !each.matches(".other"));
    const place = ring.indexOf(document.activeElement);
    ring.at(place < 0 ? Math.min(direction, 0) : (place + direction) % ring.length)?.focus();
  } else if (shortcut) {
    byId(shortcut).click();
  } else if (event.key === "Escape" && chosen.length) {
    click(chosen[0]);
  } else if (event.key === "Enter" && event.repeat && !state.watching) {
    // Held down, it would play each card that the focus comes to.
  } else {
    return;
  }
  event.preventDefault();
}

function listen() {
  let width = innerWidth;
  addEventListener("keydown", onKey);
  addEventListener("pointerdown", () => { usesKeys = false; });
  addEventListener("resize", () => {
    if (!state) return;
    draw();
    // A phone's bars change the height while the person scrolls, and that must not scroll back.
    if (innerWidth !== width) bringIntoSight();
    width = innerWidth;
  });
  addEventListener("hashchange", () => location.reload());
  addEventListener("click", (event) => {
    const key = event.target.closest("[data-key]")?.dataset.key;
    // The second half of a double click would land on whatever the first has brought there.
    if (key && !busy && event.detail < 2) click(key);
  });
  for (const dialog of document.querySelectorAll("dialog")) dialog.onclose = () => state && !busy && schedule();
  byId("new").onclick = () => showSetup();
  byId("rules").onclick = () => showRules(game()).catch((error) => say(error.message));
  byId("hint").onclick = hint;
  byId("deal").onclick = byId("retry").onclick = () => change("next");
  byId("again").onclick = () => open("games", history.state).catch((error) => say(error.message));
  byId("back").onclick = () => wind("jump", { step: state.step - 1 });
  byId("forward").onclick = () => wind("next");
  byId("step").onpointerdown = () => { running = false; schedule(); };
  byId("step").onchange = () => wind("jump", { step: byId("step").valueAsNumber });
  byId("run").onclick = () => { running = !running; drawControls(); schedule(); };
  byId("pace").value = localStorage.pace ?? byId("pace").value;
  byId("pace").onchange = () => { localStorage.pace = byId("pace").value; if (state) schedule(); };
}

try {
  new Image().src = "/faces.png";
  choices = await ask("GET", "choices");
  byId("table").style.setProperty("--pictures", choices.pictures);
  prepareSetup(choices, open);
  listen();
  if (location.hash) enter(await ask("GET", `games/${encodeURIComponent(location.hash.slice(1))}`), history.state);
  else showSetup();
} catch (error) {
  (choices ? showSetup : say)(error.message);
}
