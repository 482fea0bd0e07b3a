// Keys and clicks. One that comes twice must not act on whatever the first has brought there.

import { byId } from "./common.js";

const SETTLE_MS = 400;
const SAME_PLACE_PX = 20;
const SPOTS = "[data-spot], [data-says]";
const DIRECTIONS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const SHORTCUTS = { h: "hint", r: "rules", n: "new", g: "games" };

let offered = { occasion: "", since: 0 };
let pressedAt = 0;
let lastClick = { clientX: Infinity, clientY: Infinity };

// Draws the controls. On a new occasion they lose the focus, and need a moment to settle.
export function offering(occasion, draw) {
  const focused = document.activeElement;
  const isNew = occasion !== offered.occasion;
  if (isNew) offered = { occasion, since: performance.now() };
  const losesFocus = isNew && focused.closest(".guarded");
  if (losesFocus) focused.blur();
  draw();
  if (!losesFocus && !focused.isConnected) [...document.querySelectorAll("[data-id]")].find((each) => each.dataset.id === focused.dataset.id)?.focus();
}

// `onSpot(element)` is a click on a card or on a move's button, and `onPoint(text)` tells what one would do.
export function listenToInput({ onSpot, onPoint, onEscape }) {
  addEventListener("pointerdown", () => { pressedAt = performance.now(); }, true);
  addEventListener("click", guard, true);
  addEventListener("click", ({ target }) => {
    const spot = target.closest(SPOTS);
    if (spot) onSpot(spot);
  });
  const point = ({ target }) => onPoint(target.closest("[data-says]")?.dataset.says ?? "");
  addEventListener("pointermove", (event) => event.pointerType === "mouse" && point(event));
  addEventListener("keyup", (event) => (event.key in DIRECTIONS || event.key === "Tab") && point(event));
  addEventListener("keydown", (event) => onKey(event, onEscape) && event.preventDefault());
}

// A hasty click counts only if the hand has moved on to another card for it.
function guard(event) {
  const isByKey = event.detail === 0;
  if (isByKey) return;
  const isHasty = event.detail > 1 || pressedAt - offered.since < SETTLE_MS;
  const hasMoved = Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY) > SAME_PLACE_PX;
  lastClick = event;
  if (isHasty && event.target.closest(".guarded") && !(hasMoved && event.target.closest(SPOTS))) {
    event.preventDefault();
    event.stopPropagation();
  }
}

// Whether the key is dealt with.
function onKey({ key, target, repeat, ctrlKey, metaKey, altKey }, onEscape) {
  if (ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return false;
  const direction = target.matches("input, select") ? 0 : DIRECTIONS[key];
  const shortcut = SHORTCUTS[key.toLowerCase()];
  if (direction && !byId("controls").hidden) byId(direction > 0 ? "forward" : "back").click();
  else if (direction) moveFocus(direction);
  else if (repeat) return Boolean(shortcut) || (key === "Enter" && !target.closest("#controls"));
  else if (shortcut) byId(shortcut).click();
  else if (key === "Escape") onEscape();
  else return false;
  return true;
}

// The first arrow goes to the hinted move, if there is one.
function moveFocus(direction) {
  const ring = [...document.querySelectorAll(".guarded :is(button:enabled, a):not(.other, .shown)")].filter((each) => each.offsetParent);
  const place = ring.indexOf(document.activeElement);
  const hinted = ring.find((each) => each.matches(".hinted"));
  const isBegun = document.activeElement.matches(".chosen");
  if (hinted && (place < 0 || isBegun)) hinted.focus();
  else ring.at(place < 0 ? Math.min(direction, 0) : (place + direction) % ring.length)?.focus();
}
