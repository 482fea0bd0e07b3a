// Draws a scene, as the server describes it. Nothing here knows a game.

import { byId, make } from "./common.js";

const BUTTON = "button:";
const CARD_WIDTHS = [88, 78, 70, 62, 56, 50, 45, 40];
const TOO_SMALL_TO_TAP = [35, 30];
const RANKS = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const SUITS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const OTHER_FACES = { JK: "joker", back: "face-down card", empty: "empty place" };

// `marks` has the classes of each key that can be clicked.
export function drawScene(scene, marks) {
  const panels = scene.panels.map((panel) => drawPanel(panel, marks));
  const own = panels.pop();
  const centre = scene.centre.map((group) => drawZones(group, marks));
  byId("table").replaceChildren(
    make("div", { className: "band" }, ...panels),
    make("div", { className: "band centre" }, ...centre),
    own,
  );
  const buttons = [...marks.keys()].filter((key) => key.startsWith(BUTTON));
  byId("buttons").replaceChildren(...buttons.map((key) => button(key, `offer ${marks.get(key)}`, key.slice(BUTTON.length))));
  byId("title").textContent = scene.title;
  byId("status").textContent = scene.status;
  byId("last-move").textContent = scene.last_move;
  drawList("count", scene.count);
}

export function drawList(id, lines) {
  byId(id).replaceChildren(...lines.map((line) => make("li", {}, line)));
}

export function drawAdvice(options) {
  const columns = [
    ["move", "Move", String],
    ["estimate", "Margin", (points) => `${points > 0 ? "+" : ""}${points.toFixed(1)}`],
    ["probability", "Probability", (share) => `${(100 * share).toFixed(1)}%`],
  ].filter(([key]) => options.some((option) => option[key] !== null));
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  byId("advice").hidden = !options.length;
  byId("advice").replaceChildren(
    row("th", columns.map(([, title]) => title)),
    ...options.map((option) => row("td", columns.map(([key, , format]) => (option[key] === null ? "" : format(option[key]))))),
  );
}

let fitted = { occasion: "", width: 0 };

// Takes the largest cards that need no scrolling. On one occasion they only shrink, which keeps the table calm.
export function fitCards(occasion, isPlayable) {
  const table = byId("table");
  const widths = [...CARD_WIDTHS, ...(isPlayable ? [] : TOO_SMALL_TO_TAP)].filter((width) => occasion !== fitted.occasion || width <= fitted.width);
  for (const width of widths) {
    fitted = { occasion, width };
    table.style.setProperty("--width", `${width}px`);
    const wraps = [...table.querySelectorAll(".hand .cards")].some((hand) => hand.clientHeight > 2 * width);
    if (!wraps && table.scrollHeight <= byId("stage").clientHeight + 1) return;
  }
}

function drawPanel(panel, marks) {
  const notes = panel.note.split(/(?<=· )/).map((note) => make("span", {}, note));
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
  return make("div", { className: zone.is_hand ? "zone hand" : "zone" }, make("p", { className: "caption" }, zone.caption), cards);
}

function drawSpot(spot, caption, marks) {
  const className = spot.tinted ? "card tinted" : "card";
  const card = marks.has(spot.key) ? button(spot.key, `${className} ${marks.get(spot.key)}`) : make("div", { className, role: "img" });
  card.ariaLabel = [caption, spoken(spot.face)].filter(Boolean).join(": ");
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
