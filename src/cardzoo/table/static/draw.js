// Draws a scene, as the server describes it. Nothing here knows a game.

import { byId, make } from "./common.js";

const BUTTON = "button:";
const CARD_WIDTHS = [88, 78, 70, 62, 56, 50, 45, 40];
const TOO_SMALL_TO_TAP = [35, 30];
const FIGURES = [
  ["estimate", "Margin", (points) => `${points > 0 ? "+" : ""}${points.toFixed(1)}`],
  ["probability", "Probability", (share) => `${(100 * share).toFixed(1)}%`],
];
const RANKS = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const SUITS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const OTHER_FACES = { JK: "joker", back: "face-down card", empty: "empty place" };

// `marks` has the classes of each key that can be clicked.
export function drawScene(scene, marks) {
  const panels = scene.panels.map((panel) => drawPanel(panel, marks));
  const own = panels.pop();
  const centre = scene.centre.map((group) => drawZones(group, marks));
  byId("table").replaceChildren(
    make("div", { className: "band others" }, ...panels),
    make("div", { className: "band centre" }, ...centre),
    own,
  );
  const buttons = [...marks.keys()].filter((key) => key.startsWith(BUTTON));
  byId("buttons").replaceChildren(...buttons.map((key) => button(key, `offer ${marks.get(key)}`, key.slice(BUTTON.length))));
  byId("title").textContent = scene.title;
  byId("status").textContent = scene.status;
  byId("last-move").textContent = scene.last_move;
  byId("count").replaceChildren(...scene.count.map(drawSum));
}

function drawSum(line) {
  const [how, points] = line.split(/(?=→[^→]*$)/);
  return make("li", {}, how, make("b", {}, points));
}

export function drawList(id, lines) {
  byId(id).replaceChildren(...lines.map((line) => make("li", {}, line)));
}

// A move of the hint can be clicked, which calls `onPick` with it.
export function drawAdvice(options, picked, onPick) {
  const figures = FIGURES.filter(([key]) => options.some((option) => option[key] !== null));
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const pick = (option) => make("button", { ariaPressed: option.move === picked, onclick: () => onPick(option) }, option.move);
  byId("advice").hidden = !options.length;
  byId("advice").replaceChildren(
    row("th", ["Move", ...figures.map(([, title]) => title)]),
    ...options.map((option) => row("td", [pick(option), ...figures.map(([key, , format]) => (option[key] === null ? "" : format(option[key])))])),
  );
}

// The hint in one line, since a phone has the list below the table.
export function adviceLine({ agent, move, options }) {
  const option = options.find((each) => each.move === move);
  const figures = FIGURES.filter(([key]) => option && option[key] !== null).map(([key, title, format]) => `${title.toLowerCase()} ${format(option[key])}`);
  const isBest = !option || option === options[0];
  return `${isBest ? "Hint from" : "Not the choice of"} ${agent}: ${move}${figures.length ? ` (${figures.join(", ")})` : ""}`;
}

let fitted = { occasion: "", index: 0 };

// Takes the largest cards that need no scrolling. On one occasion they only shrink, which keeps the table calm.
export function fitCards(occasion, isPlayable) {
  const table = byId("table");
  const isCrowded = table.querySelectorAll(".others .panel").length > 1;
  // Each size is a width for the near cards and one for the other seats', which give way first in a crowd.
  const sizes = [
    ...CARD_WIDTHS.map((width) => [width, width]),
    ...(isCrowded ? TOO_SMALL_TO_TAP.map((width) => [CARD_WIDTHS.at(-1), width]) : []),
    ...(isPlayable ? [] : TOO_SMALL_TO_TAP.map((width) => [width, isCrowded ? TOO_SMALL_TO_TAP.at(-1) : width])),
  ];
  for (let index = occasion === fitted.occasion ? fitted.index : 0; index < sizes.length; index++) {
    const [width, far] = sizes[index];
    fitted = { occasion, index };
    table.style.setProperty("--width", `${width}px`);
    table.style.setProperty("--far-width", `${far}px`);
    const wraps = [...table.querySelectorAll(".hand .cards")].some((hand) => hand.clientHeight > 2 * hand.firstChild.clientWidth);
    if (!wraps && table.scrollHeight + 2 * table.clientTop <= byId("stage").clientHeight + 1) return;
  }
}

function drawPanel(panel, marks) {
  const notes = panel.note.split(" · ").map((note) => make("span", {}, note));
  const heading = make("div", { className: "heading" }, make("h2", {}, panel.name), make("p", {}, ...notes));
  return make("section", { className: panel.to_play ? "panel to-play" : "panel" }, heading, drawZones(panel.zones, marks));
}

function drawZones(zones, marks) {
  return make("div", { className: "zones" }, ...zones.map((zone) => drawZone(zone, marks)));
}

function drawZone(zone, marks) {
  const spots = zone.spots.map((spot) => drawSpot(spot, zone.caption, marks));
  const cards = make("div", { className: zone.columns ? "cards grid" : "cards" }, ...spots);
  cards.style.setProperty("--step", Math.min(zone.step, 1));
  cards.style.setProperty("--columns", zone.columns);
  const className = zone.is_hand ? "zone hand" : zone.is_stack ? "zone stack" : "zone";
  return make("div", { className }, make("p", { className: "caption" }, zone.caption), cards);
}

function drawSpot(spot, caption, marks) {
  const className = spot.tinted ? "card tinted" : "card";
  const card = marks.has(spot.key) ? button(spot.key, `${className} ${marks.get(spot.key)}`) : make("div", { className, role: "img" });
  card.ariaLabel = [caption, spoken(spot.face)].filter(Boolean).join(": ");
  card.dataset.face = spot.face;
  card.style.setProperty("--picture", spot.picture);
  return card;
}

function button(key, className, ...label) {
  const element = make("button", { className }, ...label);
  element.dataset.key = key;
  return element;
}

function spoken(face) {
  const [rank, suit] = face;
  return OTHER_FACES[face] ?? (suit in SUITS ? `${RANKS[rank] ?? rank} of ${SUITS[suit]}` : face);
}
