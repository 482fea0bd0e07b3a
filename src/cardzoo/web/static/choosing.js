// Pairs clicks with the moves on offer. `chosen` holds the keys of a move that is begun.

const begins = (clicks, start) => start.every((key, index) => clicks[index] === key);
const goingOn = (moves, keys) => moves.filter((move) => begins(move.clicks, keys));
const madeBy = (moves, keys) => goingOn(moves, keys).find((move) => move.clicks.length === keys.length);

// What a click on `key` does: it makes a `move`, or leaves some keys `chosen`.
export function outcomeOf(moves, chosen, key) {
  const keys = [...chosen, key];
  if (goingOn(moves, keys).length) return { move: madeBy(moves, keys), chosen: keys };
  // A click that fits no begun move may begin another, but never makes one.
  const beginsAnother = !chosen.includes(key) && goingOn(moves, [key]).length && !madeBy(moves, [key]);
  return { chosen: beginsAnother ? [key] : [] };
}

// For each key that can be clicked: its class, and what the click will do.
export function marksOf(moves, chosen, hinted) {
  const marks = new Map();
  for (const key of new Set([...moves.map(({ clicks }) => clicks[0]), ...goingOn(moves, chosen).map(({ clicks }) => clicks[chosen.length])])) {
    const { move, chosen: next } = outcomeOf(moves, chosen, key);
    const [only, another] = next.length ? goingOn(moves, next) : [];
    const kind = chosen.includes(key) ? "chosen" : !chosen.length ? "open" : next.length > chosen.length ? "target" : "other";
    const says = move?.move ?? (!only ? "Put the chosen card back" : another ? "Choose this card, then its place" : `${only.move}: choose it, then its place`);
    marks.set(key, { kind, says });
  }
  if (hinted && begins(hinted, chosen)) marks.get(hinted[chosen.length]).kind += " hinted";
  return marks;
}

// The marks of a move that is only shown, as in a review.
export function shownMarks(clicks, kind) {
  return clicks.map((key) => [key, { kind: `${kind} shown`, says: "" }]);
}
