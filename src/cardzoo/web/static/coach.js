// Draws hints and reviews, with their numbers explained.

import { byId, fill, make } from "./common.js";

const signed = (points) => `${points > 0 ? "+" : ""}${points.toFixed(1)}`;
const FIGURES = [
  {
    key: "estimate",
    title: "Margin",
    format: ({ estimate, error }) => signed(estimate) + (error ? ` ± ${error.toFixed(1)}` : ""),
    meaning: "Margin is how many points better than the opponents you can expect to finish this deal, from trying the move with many guesses at the hidden cards. "
      + "Small differences are luck, so a move is put first only if it is clearly better than the bot's first idea.",
  },
  {
    key: "probability",
    title: "Liking",
    format: ({ probability }) => `${(100 * probability).toFixed(probability < 0.1 ? 1 : 0)}%`,
    meaning: "Liking is how strongly the bot leans to the move at first sight. It is not your chance to win.",
  },
];

const figuresOf = (options) => FIGURES.filter(({ key }) => options.some((option) => option[key] !== null));
const pickButton = (id, isPicked, onclick, ...label) => make("button", { className: "pick", ariaPressed: isPicked, onclick, dataset: { id } }, ...label);

// `advice.picked` is the move that is marked on the table. A click on another calls `onPick` with it.
export function drawAdvice(advice, onPick) {
  const options = advice?.options ?? [];
  const figures = figuresOf(options);
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const cells = (option, index) => [
    pickButton(`option:${index}`, option === advice.picked, () => onPick(option), option.move),
    ...figures.map(({ key, format }) => (option[key] === null ? "" : format(option))),
  ];
  byId("advice-part").hidden = !figures.length;
  byId("advice").replaceChildren(row("th", ["Best first", ...figures.map(({ title }) => title)]), ...options.map((option, index) => row("td", cells(option, index))));
  const error = options.some((option) => option.error) ? ["The ± says how much luck is left in comparing a move with that idea."] : [];
  byId("advice-meaning").textContent = [figures[0]?.meaning, ...error, figures[1]?.meaning].join(" ").trim();
}

// The hint in one line, since a phone has the list below the table.
export function adviceLine({ agent, options, picked }) {
  const isListed = options.includes(picked);
  const figures = isListed ? figuresOf([picked]).map(({ title, format }) => `${title.toLowerCase()} ${format(picked)}`) : [];
  const isBest = !isListed || picked === options[0];
  return `${isBest ? "Hint from" : "Not the choice of"} ${agent}: ${picked.move}${figures.length ? ` (${figures.join(", ")})` : ""}`;
}

const outcome = ({ cost }) => (cost >= 0.05 ? `cost about ${cost.toFixed(1)} points` : "no cost measured this time");

// The choice among the finished deals of a match. It moves on to each new one.
export function drawReviewChoice({ deals_to_review: count, options }) {
  byId("review-choice").hidden = !count || !options.match;
  const deals = Array.from({ length: count }, (_, index) => new Option(`Deal ${index + 1}`, index + 1, false, index + 1 === count));
  fill(byId("deal-to-review"), ...deals);
}

// `review` has the share that is `done`, and then its `mistakes`. A click on one calls `onPick` with it.
export function drawReview(review, picked, onPick) {
  byId("review-part").hidden = !review;
  if (!review) return;
  const { deal, done, judge, mistakes = [] } = review;
  const item = (mistake) => {
    const lines = [make("b", {}, `${mistake.stage}: ${outcome(mistake)}`), make("span", {}, `You: ${mistake.played.move}`), make("span", {}, `Better: ${mistake.better.move}`)];
    return make("li", {}, pickButton(`mistake:${mistake.step}`, mistake === picked, () => onPick(mistake), ...lines));
  };
  byId("review-title").textContent = `Review of deal ${deal}`;
  byId("review-progress").hidden = Boolean(review.mistakes);
  if (done) byId("review-progress").value = done;
  else byId("review-progress").removeAttribute("value");
  byId("review-summary").textContent = !review.mistakes ? "Trying other moves in your place…"
    : mistakes.length ? `Judged by ${judge}, from what you could see, these were your worst decisions. Choose one to see the table as it was. `
      + `A cost is in the game's own points: how much better against your opponents the other move would have left you, with ${judge} playing on in every seat. `
      + "It is for the cards as they really lay, so luck may have spared you."
      : `Judged by ${judge}, no move of yours was clearly worse than another.`;
  fill(byId("mistakes"), ...mistakes.map(item));
}

export function mistakeLines({ stage, played, better, cost, cost_ci: [low, high] }) {
  const range = low < high ? `, likely ${signed(low)} to ${signed(high)}` : "";
  return {
    said: `${stage}. You chose (red): ${played.move}`,
    status: `Better (blue): ${better.move}. As the cards lay, and with good play from there, it makes ${signed(cost)} points for you${range}.`,
  };
}
