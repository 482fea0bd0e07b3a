// A file of recorded games, one to a line. Only the line of the game on show is sent to the server.
// The browser keeps the latest files, so that Previous and Next outlast a reload.

import { ask, byId, recall, remember } from "./common.js";

const MAX_RECORD_BYTES = 200_000_000;
const MOST_FILES = 3;
const MOST_SKIPPED = 100;
const DAMAGED = [400, 413];

let opened = null; // the file's `id`, `name` and `lines`, and the `number` and `key` of the game on show

const linesOf = (text) => text.split("\n").filter((line) => line.trim());
const addressOf = (id) => `/files/${id}`;

// Like `turnRecord`, it gives the game's state, with a `note` on any lines that were skipped.
export async function openRecord(file, number) {
  if (file.size > MAX_RECORD_BYTES) throw new Error(`${file.name} is larger than the limit of ${MAX_RECORD_BYTES.toLocaleString("en")} bytes.`);
  const lines = linesOf(await file.text());
  if (!lines.length) throw new Error(`${file.name} holds no games.`);
  if (!lines[number - 1]) throw new Error(`The game's number must be from 1 to ${lines.length}, the games in ${file.name}.`);
  const state = await openFrom({ id: crypto.randomUUID(), name: file.name, lines }, number, 1);
  await keepCopy(opened.id, file).catch(() => { state.note += "The browser has no room for this file, so a reload will keep only this game."; });
  return state;
}

// The file has the game that is left, so the server need not keep it.
export async function turnRecord(by) {
  const { key, number } = opened;
  const state = await openFrom(opened, number + by, by);
  await ask("DELETE", `games/${key}`);
  return state;
}

// Goes back to the file that the game is from, if the browser still has it.
export async function findRecordFile(key) {
  const place = recall("files", []).find((file) => file.key === key);
  const copy = place && (await caches.match(addressOf(place.id)).catch(() => null));
  if (copy) opened = { ...place, lines: linesOf(await copy.text()) };
}

// Opens the first game that is whole, going from `first` in steps of `by`.
async function openFrom({ id, name, lines }, first, by) {
  let [number, cause] = [first, ""];
  const skipped = () => {
    const [low, high] = [first, number - by].sort((one, other) => one - other);
    return low === high ? `Game ${first} is damaged: ${cause}.` : `Games ${low} to ${high} are damaged. Game ${first}: ${cause}.`;
  };
  for (; lines[number - 1] && Math.abs(number - first) < MOST_SKIPPED; number += by) {
    try {
      const state = await ask("POST", "records", lines[number - 1]);
      const place = { id, name, number, key: state.key };
      opened = { ...place, lines };
      remember("files", [place, ...recall("files", []).filter((file) => file.id !== id)].slice(0, MOST_FILES));
      return { ...state, note: cause && `Skipped. ${skipped()} ` };
    } catch (error) {
      if (!DAMAGED.includes(error.status)) throw error;
      cause ||= error.message.replace(/\.$/, "");
    }
  }
  throw new Error(skipped() + (lines[number - 1] ? " To get past them, open the file again and begin with another game." : ""));
}

async function keepCopy(id, file) {
  const cache = await caches.open("files");
  const wanted = recall("files", []).map((each) => addressOf(each.id));
  for (const old of await cache.keys()) if (!wanted.includes(new URL(old.url).pathname)) await cache.delete(old);
  await cache.put(addressOf(id), new Response(file));
}

export function drawRecordControls(key) {
  byId("record-controls").hidden = opened?.key !== key || opened.lines.length === 1;
  if (!opened) return;
  byId("record-number").textContent = `Game ${opened.number} of ${opened.lines.length}`;
  byId("earlier").disabled = opened.number === 1;
  byId("later").disabled = opened.number === opened.lines.length;
}
