// A file of recorded games, one to a line. Only the line of the game on show is sent to the server.

import { ask, byId } from "./common.js";

const MAX_RECORD_BYTES = 200_000_000;

let opened = null; // the file's name and lines, the number of the game on show, and its key

export async function openRecord(file, number) {
  if (file.size > MAX_RECORD_BYTES) throw new Error(`${file.name} is larger than the limit of ${MAX_RECORD_BYTES.toLocaleString("en")} bytes.`);
  const lines = (await file.text()).split("\n").filter((line) => line.trim());
  if (!lines.length) throw new Error(`${file.name} holds no games.`);
  return openLine({ name: file.name, lines, number });
}

// The file has the game that is left, so that one is closed.
export async function turnRecord(by) {
  const { key } = opened;
  const answer = await openLine({ ...opened, number: opened.number + by });
  await ask("DELETE", `games/${key}`);
  return answer;
}

async function openLine({ name, lines, number }) {
  if (!lines[number - 1]) throw new Error(`The game's number must be from 1 to ${lines.length}, the games in ${name}.`);
  const answer = await ask("POST", "records", lines[number - 1]);
  opened = { name, lines, number, key: answer.key };
  return answer;
}

export function drawRecordControls(key) {
  byId("record-controls").hidden = opened?.key !== key || opened.lines.length === 1;
  if (!opened) return;
  byId("record-number").textContent = `Game ${opened.number} of ${opened.lines.length}`;
  byId("earlier").disabled = opened.number === 1;
  byId("later").disabled = opened.number === opened.lines.length;
}
