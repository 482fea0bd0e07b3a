// The games that the server keeps. Each goes on in one tab at a time.

import { ask, attempt, byId, make } from "./common.js";

const tabs = new BroadcastChannel("games");

// Takes the game over from any other tab.
export const claim = (key) => tabs.postMessage(key);

export function onClaimElsewhere(listener) {
  tabs.onmessage = ({ data: key }) => listener(key);
}

// `resume(key)` goes back to one.
export async function showShelf(currentKey, resume) {
  const { games, folder } = await ask("GET", "games");
  const remove = (doomed, question) => confirm(question) && attempt("shelf-message", async () => {
    for (const { key } of doomed) await ask("DELETE", `games/${key}`);
    if (doomed.some(({ key }) => key === currentKey)) location.replace("/");
    else await showShelf(currentKey, resume);
  });
  const item = (game) => make(
    "li",
    {},
    make("button", { className: "pick", disabled: Boolean(game.damage), ariaPressed: game.key === currentKey, onclick: () => attempt("shelf-message", () => resume(game.key)) }, ...lines(game)),
    game.is_over ? make("a", { href: `/api/games/${game.key}/record`, download: "" }, "Record") : "",
    make("button", { onclick: () => remove([game], `Delete ${game.title ?? "this file"} for good?`) }, "Delete"),
  );
  const finished = games.filter((game) => game.is_over);
  byId("shelf").replaceChildren(...games.map(item));
  byId("shelf-folder").textContent = `They are kept in ${folder}`;
  byId("shelf-message").textContent = "";
  byId("clear").hidden = finished.length < 2;
  byId("clear").onclick = () => remove(finished, `Delete ${finished.length} finished games for good, with their reviews?`);
  if (!byId("shelf-dialog").open) byId("shelf-dialog").showModal();
}

function lines({ title = "A game that cannot be read", players = [], status, damage, time }) {
  const when = time ? new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "Not kept on disk";
  return [make("b", {}, title), make("span", {}, players.join(", ")), make("span", {}, damage ?? status), make("small", {}, when)];
}
