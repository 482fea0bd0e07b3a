// The course of a game in the page. The server decides all; the page only pairs clicks with the moves on offer.

import { outcomeOf } from "./choosing.js";
import { ask, attempt, byId, recall, remember, showRules, warmUp } from "./common.js";
import { bringIntoSight, findAgain } from "./draw.js";
import { listenToInput } from "./input.js";
import { placesOfCards, slideCards } from "./motion.js";
import { findRecordFile, turnRecord } from "./records.js";
import { prepareSetup, showSetup } from "./setup.js";
import { claim, onClaimElsewhere, showShelf } from "./shelf.js";
import { show, showWords } from "./show.js";

const LINGER = 2.2; // a finished trick stays for so many times the pace
const COUNT = 6; // and the count of a deal that is being watched
const SLIDE = 0.3; // and a card slides for this part of it
const PATIENCE = 0.5; // the seconds for which a request waits on a bot or a review
const COMPILING = " It is being compiled, which happens once and can take a minute.";
const CONFLICT = 409;
const BOT_FAILED = 500;

let choices; // games and agents
let now = null; // all about the game on show
let timer;

function enter(state) {
  now = {
    state, // the server's last word
    chosen: [], // the clicks of an unfinished move
    advice: null, // the hint on show
    review: null,
    mistake: null, // the one of the review's whose table is on show
    lastClicked: null, // the dataset of the card that made the last move
    clickedEarly: null, // and of another that was clicked before the server had answered
    trouble: troubleIn(state), // its `kind` and `text`
    note: state.note ?? "", // an answer to the last click
    pointedAt: "", // what a click would do where the pointer or the focus is
    isRunning: !state.is_record, // whether a watched game goes on by itself
    isThinking: false, // a bot has been asked, and has not moved yet
    isElsewhere: false, // another tab has taken the game over
    requests: Promise.resolve(),
    unanswered: 0,
  };
  claim(state.key);
  // The address names the game, so a reload finds it again, and the browser's Back finds the one before.
  if (location.hash !== `#${state.key}`) history.pushState(null, "", `#${state.key}`);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.activeElement.blur();
  document.body.ariaBusy = false;
  const adviser = [recall(adviserMemory()), state.adviser].find((name) => state.advisers.includes(name));
  const agents = (usual) => state.advisers.map((name) => new Option(name, name, false, name === usual));
  byId("adviser").replaceChildren(...agents(adviser));
  byId("stand-in").replaceChildren(...agents("heuristic"));
  explainAdviser();
  warmUp(state.game);
  draw();
  byId("stage").scrollTop = 0;
  bringIntoSight();
  schedule();
}

const adviserMemory = () => `adviser ${now.state.game} ${now.state.adviser}`;
const sameAs = ({ game, options, names, watching }) => ({ game, options, opponent: names[1], player: watching ? names[0] : null });
const pickOption = (picked) => mark({ advice: { ...now.advice, picked }, chosen: [] });
const pickMistake = (mistake) => mark({ mistake, chosen: [] });

async function resume(key) {
  const state = await ask("GET", `games/${encodeURIComponent(key)}`);
  await findRecordFile(key);
  enter(state);
}

function troubleIn({ absent_bot: bot }) {
  return bot && { kind: "absent", text: `${bot} is not on offer at this table now. Start cardzoo play again and name it with --opponent, or give its seat to another bot.` };
}

function explainAdviser() {
  const name = byId("adviser").value;
  byId("adviser-meaning").textContent = [choices.meanings[name], now?.state.caveats[name]?.concat(".")].filter(Boolean).join(" ");
}

function draw(changes = {}) {
  show(Object.assign(now, changes), { pickOption, pickMistake });
}

function mark(changes) {
  draw({ note: "", pointedAt: "", ...changes });
  bringIntoSight();
  schedule();
}

function complain(error) {
  if (now) draw({ trouble: { kind: "other", text: error.message } });
  else byId("message").textContent = error.message;
}

// Changes go to the server one after another. `details()` is asked when its turn comes, and may call it off.
function change(path, details = () => ({})) {
  const game = now;
  clearTimeout(timer);
  document.body.ariaBusy = ++game.unanswered > 0;
  game.requests = game.requests.then(async () => {
    const body = game === now && details();
    if (body) await send(game, path, { version: game.state.version, ...body });
    game.unanswered--;
    document.body.ariaBusy = now.unanswered > 0;
    if (game !== now) return;
    schedule();
    const card = now.clickedEarly && !now.trouble && findAgain(now.clickedEarly);
    now.clickedEarly = null;
    if (card) onSpot(card);
  });
}

async function send(game, path, body) {
  const address = `games/${game.state.key}`;
  try {
    // After a conflict the page only catches up.
    const answer = await ask("POST", `${address}/${path}`, body).catch((error) => (error.status === CONFLICT ? ask("GET", address) : Promise.reject(error)));
    if (game === now) (answer.thinking ? keepWaiting : accept)(answer);
  } catch (error) {
    const kind = path === "rescue" || error.status === BOT_FAILED ? "failed" : "unanswered";
    if (game === now) draw({ trouble: { kind, text: error.message }, isThinking: false });
  }
}

function accept(state) {
  const before = placesOfCards();
  draw({ state, chosen: [], advice: null, trouble: troubleIn(state), note: "", pointedAt: "", isThinking: false });
  bringIntoSight();
  slideCards(before, SLIDE * byId("pace").value);
}

function keepWaiting({ thinking: { overdue_bot: bot, seconds, is_compiling: isCompiling } }) {
  now.isThinking = true;
  const text = `${bot} has been thinking for ${seconds} seconds.${isCompiling ? COMPILING : ""}`;
  if (bot) draw({ trouble: { kind: "overdue", text } });
}

const goOn = () => change("next", () => ["bot", "deal"].includes(now.state.waits_for) && { patience: PATIENCE });

// A game stands still while something covers it.
function schedule() {
  clearTimeout(timer);
  const { state, isRunning, isThinking, trouble } = now;
  if (now.unanswered || now.isElsewhere || now.mistake || ["failed", "unanswered", "absent"].includes(trouble?.kind)) return;
  const goesOn = isThinking || (state.watching ? isRunning && state.waits_for : state.waits_for === "bot");
  const times = isThinking ? 0 : state.waits_for === "deal" ? COUNT : state.scene.linger ? LINGER : 1;
  if (goesOn) timer = setTimeout(() => document.querySelector("dialog[open]") || goOn(), times * byId("pace").value);
}

function onSpot({ dataset, classList }) {
  const [{ state, chosen }, { key, spot, says }] = [now, dataset];
  if (!state.moves.length || now.mistake || now.isElsewhere) return;
  if (now.unanswered) {
    if (spot && spot !== now.lastClicked?.spot) now.clickedEarly ??= dataset;
    return;
  }
  const outcome = outcomeOf(state.moves, chosen, spot);
  if (!key && !classList.contains("with-top")) {
    draw({ note: chosen.length ? "The chosen card cannot go there." : says, pointedAt: "" });
  } else if (outcome.move) {
    now.lastClicked = dataset;
    change("move", () => ({ action: outcome.move.action }));
  } else {
    mark({ chosen: outcome.chosen });
  }
}

function takeBack() {
  if (now.mistake) pickMistake(null);
  else if (now.chosen.length) mark({ chosen: [] });
  else if (!byId("take-back").hidden) change("take-back", () => now.state.may_take_back && {});
}

// The game does not wait for a hint.
async function hint() {
  const [game, agent] = [now, byId("adviser").value];
  const { key, version } = game.state;
  const isWanted = () => game === now && now.state.version === version;
  const note = `${agent} is thinking…`;
  mark({ isRunning: false, note });
  warmUp(game.state.game).then((isCompiling) => isCompiling && isWanted() && now.note === note && draw({ note: note + COMPILING }));
  if (document.activeElement.closest(".guarded")) document.activeElement.blur();
  try {
    const { options, ...best } = await ask("POST", `games/${key}/hint`, { version, agent });
    if (isWanted()) mark({ advice: { agent, options, picked: options[0] ?? best }, chosen: [] });
  } catch (error) {
    if (isWanted() && error.status !== CONFLICT) draw({ note: error.message });
  }
}

// Nor does it wait for a review.
async function review(deal) {
  const game = now;
  const isWanted = () => game === now && game.review?.deal === deal;
  if (isWanted() && !game.review.mistakes) return;
  draw({ review: { deal, done: 0 }, mistake: null });
  schedule();
  const { version } = game.state;
  try {
    while (isWanted() && !game.review.mistakes) {
      const answer = await ask("POST", `games/${game.state.key}/review`, { deal, patience: PATIENCE });
      if (isWanted() && !game.review.mistakes) draw({ review: answer });
    }
    if (isWanted() && now.state.version === version) byId("review-part").scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (isWanted()) draw({ review: null, note: error.message });
  }
}

function wind(step, details = {}) {
  now.isRunning = false;
  change("jump", () => step() >= 0 && { step: step(), ...details });
}

function listen() {
  let width = innerWidth;
  const onClick = (id, task) => { byId(id).onclick = () => (async () => task())().catch(complain); };
  listenToInput({ onSpot, onEscape: () => now && takeBack(), onPoint: (pointedAt) => now && showWords(Object.assign(now, { pointedAt })) });
  onClaimElsewhere((key) => key === now?.state.key && mark({ isElsewhere: true, chosen: [], advice: null, trouble: null }));
  addEventListener("hashchange", () => location.reload());
  addEventListener("resize", () => {
    if (!now) return;
    draw();
    // A phone's bars change the height while the person scrolls, and that must not scroll back.
    if (innerWidth !== width) bringIntoSight();
    width = innerWidth;
  });
  for (const dialog of document.querySelectorAll("dialog")) dialog.onclose = () => now && schedule();

  onClick("new", () => showSetup());
  for (const id of ["games", "setup-games"]) onClick(id, () => showShelf(now?.state.key, resume));
  onClick("rules", () => showRules(now.state.game, now.state.options));
  onClick("hint", hint);
  onClick("take-back", takeBack);
  onClick("return", takeBack);
  onClick("review", () => review(now.state.to_review));
  onClick("review-chosen", () => review(Number(byId("deal-to-review").value)));
  onClick("close-review", () => mark({ review: null, mistake: null }));
  onClick("deal", () => now.unanswered || goOn());
  onClick("retry", goOn);
  onClick("reload", () => change("rescue"));
  onClick("replace", () => change("rescue", () => ({ agent: byId("stand-in").value })));
  onClick("play-here", () => resume(now.state.key));
  onClick("again", async () => enter(await ask("POST", "games", sameAs(now.state))));

  onClick("back", () => wind(() => now.state.step - 1));
  onClick("forward", () => { now.isRunning = false; goOn(); });
  onClick("run", () => mark({ isRunning: !now.isRunning }));
  onClick("earlier", async () => enter(await turnRecord(-1)));
  onClick("later", async () => enter(await turnRecord(1)));
  byId("step").onpointerdown = () => { now.isRunning = false; schedule(); };
  byId("step").onchange = ({ target: { value } }) => wind(() => Number(value));
  byId("deal-number").onchange = ({ target: { value } }) => wind(() => Number(value), { past_count: true });

  byId("pace").value = recall("pace", byId("pace").value);
  byId("pace").onchange = () => { remember("pace", Number(byId("pace").value)); if (now) schedule(); };
  byId("adviser").onchange = () => { remember(adviserMemory(), byId("adviser").value); explainAdviser(); };
}

try {
  new Image().src = "/faces.png";
  choices = await ask("GET", "choices");
  byId("table").style.setProperty("--pictures", choices.pictures);
  prepareSetup(choices, enter);
  listen();
  if (location.hash) await attempt("opening", () => resume(location.hash.slice(1)));
  if (!now) showSetup(byId("opening").textContent);
} catch (error) {
  complain(error);
}
