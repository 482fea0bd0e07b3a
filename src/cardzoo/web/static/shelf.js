// The games that this browser has opened. Each stays at hand, and goes on in one tab at a time.

import { ask, byId, make, recall, remember } from "./common.js";

const MOST_GAMES = 100;
const tabs = new BroadcastChannel("games");

const shelf = () => recall("games", []);

// Puts the game on top, and takes it over from any other tab.
export function claim(key) {
  remember("games", [{ key }, ...shelf().filter((game) => game.key !== key)].slice(0, MOST_GAMES));
  tabs.postMessage(key);
}

export function onClaimElsewhere(listener) {
  tabs.onmessage = ({ data: key }) => listener(key);
}

// The list of those that are still open. `onPick(key)` goes back to one.
export async function showShelf(currentKey, onPick) {
  const { games } = await ask("GET", `games?${new URLSearchParams(shelf().map(({ key }) => ["key", key]))}`);
  byId("shelf").replaceChildren(...games.map((game) => drawGame(game, game.key === currentKey, onPick)));
  byId("shelf-dialog").showModal();
}

function drawGame({ key, title, players, status, is_over: isOver }, isCurrent, onPick) {
  const close = async () => {
    if (!confirm(`Close ${title} for good?`)) return;
    await ask("DELETE", `games/${key}`);
    item.remove();
  };
  const item = make(
    "li",
    {},
    make("button", { className: "pick", ariaPressed: isCurrent, onclick: () => onPick(key) }, make("b", {}, title), make("span", {}, players.join(", ")), make("span", {}, status)),
    isOver ? make("a", { href: `/api/games/${key}/record`, download: "" }, "Record") : "",
    isCurrent ? "" : make("button", { onclick: close }, "Close"),
  );
  return item;
}
