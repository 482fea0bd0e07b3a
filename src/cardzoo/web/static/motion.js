// Lets the cards slide to their new places, so that a move can be followed.

const UNNAMED = ["back", "empty"];

// The cards in sight, and where they lie.
export function placesOfCards() {
  return [...document.querySelectorAll(".card")]
    .filter((card) => !UNNAMED.includes(card.dataset.face))
    .map((card) => ({ card, face: card.dataset.face, box: card.getBoundingClientRect() }));
}

// A card that was not in sight before is turned over where it lies.
export function slideCards(before, duration) {
  if (!duration || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const now = placesOfCards();
  const distance = ([place, old]) => Math.hypot(place.box.x - old.box.x, place.box.y - old.box.y);
  // Two packs have each face twice, so the nearest pairs are taken first.
  const pairs = now.flatMap((place) => before.filter((old) => old.face === place.face).map((old) => [place, old]));
  const unpaired = new Set([...before, ...now]);
  for (const [place, old] of pairs.sort((one, other) => distance(one) - distance(other))) {
    if (!unpaired.has(place) || !unpaired.has(old)) continue;
    unpaired.delete(place);
    unpaired.delete(old);
    const start = `translate(${old.box.x - place.box.x}px, ${old.box.y - place.box.y}px)`;
    if (distance([place, old])) place.card.animate({ transform: [start, "none"] }, { duration, easing: "ease-out" });
  }
  for (const { card } of now.filter((place) => unpaired.has(place))) {
    card.animate({ transform: ["scaleX(0.2)", "none"] }, { duration, easing: "ease-out" });
  }
}
