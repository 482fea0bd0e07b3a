// Draws a scene, as the server describes it. Nothing here knows a game.

import { byId, fill, make } from "./common.js";

const BUTTON = "button:";
const BURIED = "Only the top card of a pile can be played.";
const CARD_WIDTHS = [88, 78, 70, 62, 56, 50, 44];
const TOO_SMALL_TO_TAP = [38, 34, 30];
const RANKS = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const SUITS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const OTHER_FACES = { JK: "joker", back: "face-down card", empty: "empty place" };

// By key, `marks` has the class of each spot that can be clicked and what it does, and `reasons` why another cannot.
export function drawScene(scene, marks, reasons) {
  const drawAll = (zones) => make("div", { className: "zones" }, ...zones.map((zone) => drawZone(zone, marks, reasons)));
  const panels = scene.panels.map((panel) => drawPanel(panel, drawAll(panel.zones)));
  const own = panels.pop();
  byId("table").classList.toggle("teams", scene.has_teams);
  fill(
    byId("table"),
    make("div", { className: "band others" }, ...panels),
    make("div", { className: "band centre" }, ...scene.centre.map(drawAll)),
    own,
  );
  const buttons = [...marks].filter(([key]) => key.startsWith(BUTTON));
  fill(byId("buttons"), ...buttons.map(([key, mark]) => button(key, "offer", mark, key.slice(BUTTON.length))));
  byId("title").textContent = scene.title;
  byId("count").replaceChildren(...scene.count.map(drawSum));
}

function drawSum(line) {
  const [how, points] = line.split(/(?=→[^→]*$)/);
  return make("li", {}, how, make("b", {}, points));
}

// Newest first. Each deal of a match, and each stand-in's moves, stand above their mark.
export function drawLog({ log, step: last, deal_starts: starts, handovers }, isMatch) {
  const deals = isMatch ? starts.map((step, index) => ({ step, text: `Deal ${index + 1} begins` })) : [];
  const marksAt = (at, marks) => marks.filter(({ step }) => step === at).map(({ text }) => make("li", { className: "mark" }, text));
  const items = log.flatMap((line, index) => [...marksAt(last - log.length + index, [...deals, ...handovers]), make("li", {}, line)]);
  fill(byId("log"), ...[...items, ...marksAt(last, handovers)].reverse());
}

// The card of that dataset, now that the table is drawn anew. In a hand it may have moved up.
export function findAgain({ spot, face }) {
  const zoneOf = (key) => key.replace(/\d+$/, "");
  const alike = [...document.querySelectorAll("[data-spot]")].filter(({ dataset }) => dataset.face === face && zoneOf(dataset.spot) === zoneOf(spot));
  return alike.find(({ dataset }) => dataset.spot === spot) ?? (face === "back" ? null : alike[0]);
}

let fitted = { occasion: "", index: 0 };

// Takes the largest cards that need no scrolling. On one occasion they only shrink, which keeps the table calm.
export function fitCards(occasion, isPlayable) {
  const table = byId("table");
  // Each size is a width for the near cards and one for the other seats', which give way first.
  const isCrowded = table.querySelectorAll(".others .panel").length > 1;
  const sizes = [
    ...CARD_WIDTHS.map((width) => [width, width]),
    ...(isCrowded ? TOO_SMALL_TO_TAP.map((width) => [CARD_WIDTHS.at(-1), width]) : []),
    ...(isPlayable ? [] : TOO_SMALL_TO_TAP.map((width) => [width, isCrowded ? TOO_SMALL_TO_TAP.at(-1) : width])),
  ];
  const mayWrap = matchMedia("(max-width: 800px)").matches;
  for (let index = occasion === fitted.occasion ? fitted.index : 0; index < sizes.length; index++) {
    const [width, far] = sizes[index];
    fitted = { occasion, index };
    table.style.setProperty("--width", `${width}px`);
    table.style.setProperty("--far-width", `${far}px`);
    const wraps = !mayWrap && [...table.querySelectorAll(".hand .cards")].some((hand) => hand.clientHeight > 2 * hand.firstChild.clientWidth);
    const fits = table.scrollHeight + 2 * table.clientTop <= byId("stage").clientHeight + 1 && table.scrollWidth <= table.clientWidth;
    if (fits && !wraps) return;
  }
}

// The whole table. Where that is too tall: the person's own cards, and above all the one to click next.
export function bringIntoSight() {
  const next = [".hinted", ".target", "[data-key]"].map((kind) => document.querySelector(kind)).find(Boolean);
  if (next) for (const each of [byId("table"), byId("table").lastChild, next]) each.scrollIntoView({ block: "nearest" });
}

function drawPanel(panel, zones) {
  const notes = panel.note.split(" · ").filter(Boolean).map((note) => make("span", {}, note));
  const heading = make("div", { className: "heading" }, make("h2", {}, panel.name), make("p", {}, ...notes));
  return make("section", { className: panel.to_play ? "panel to-play" : "panel" }, heading, zones);
}

function drawZone(zone, marks, reasons) {
  const spots = zone.spots.map((spot) => drawSpot(spot, zone, marks, reasons));
  const cards = make("div", { className: zone.columns ? "cards grid" : zone.step < 1 ? "cards overlapping" : "cards" }, ...spots);
  cards.style.setProperty("--step", Math.min(zone.step, 1));
  cards.style.setProperty("--columns", zone.columns);
  const className = zone.is_hand ? "zone hand" : zone.is_stack ? "zone stack" : "zone";
  return make("div", { className }, make("p", { className: "caption" }, zone.caption), cards);
}

function drawSpot({ face, picture, key, under, tinted }, zone, marks, reasons) {
  const className = tinted ? "card tinted" : "card";
  const card = marks.has(key) ? button(key, className, marks.get(key)) : make("div", { className, role: "img" });
  // A click on any card of a pile puts the chosen one there, and in a hand equal cards are one choice.
  const isBuried = under && !zone.is_hand && !marks.get(under)?.kind.includes("target");
  const reason = marks.get(key || under)?.says ?? reasons[key || under];
  const says = isBuried && reason ? BURIED : reason;
  if (key || under) card.dataset.spot = key || under;
  if (says) card.dataset.says = card.ariaDescription = says;
  if (under) card.dataset.under = under;
  if (marks.has(under) && !isBuried) card.classList.add("with-top");
  // Tab reaches a hand card that cannot be chosen, for its reason.
  if (says && zone.is_hand && key && !marks.has(key)) card.tabIndex = 0;
  card.ariaLabel = [zone.caption, spoken(face)].filter(Boolean).join(": ");
  card.dataset.face = face;
  card.style.setProperty("--picture", picture);
  return card;
}

function button(key, className, { kind }, ...label) {
  return make("button", { className: `${className} ${kind}`, dataset: { key, spot: key, id: key } }, ...label);
}

function spoken(face) {
  const [rank, suit] = face;
  return OTHER_FACES[face] ?? (suit in SUITS ? `${RANKS[rank] ?? rank} of ${SUITS[suit]}` : face);
}
