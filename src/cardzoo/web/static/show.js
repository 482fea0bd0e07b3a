// Draws the whole page from what main.js knows.

import { marksOf, shownMarks } from "./choosing.js";
import { adviceLine, drawAdvice, drawReview, drawReviewChoice, mistakeLines } from "./coach.js";
import { byId } from "./common.js";
import { drawLog, drawScene, fitCards } from "./draw.js";
import { offering } from "./input.js";
import { drawRecordControls } from "./records.js";

export function show(now, { pickOption, pickMistake }) {
  const { state, mistake, advice, isElsewhere } = now;
  const scene = (mistake ?? state).scene;
  const occasion = [state.key, state.version, mistake?.step, isElsewhere, now.trouble?.kind].join();
  offering(occasion, () => {
    byId("welcome").hidden = true;
    byId("table").hidden = false;
    drawScene(scene, marks(now), mistake || isElsewhere ? {} : state.reasons);
    drawAdvice(advice, pickOption);
    drawReview(now.review, mistake, pickMistake);
    drawReviewChoice(state);
    drawLog(mistake ?? state, state.options.match);
    byId("log-title").textContent = `Moves${mistake ? " before that decision" : ""}, newest first`;
    byId("subtitle").textContent = [...scene.subtitle, ...caveatsOf(state)].join(" · ");
    showButtons(now);
    showWatching(now);
    showWords(now);
  });
  fitCards([state.key, scene.title, scene.count.length, mistake?.step, innerWidth, innerHeight].join(), !state.watching && !scene.count.length && !mistake);
}

const caveatsOf = ({ is_record: isRecord, names, caveats }) => Object.keys(caveats).filter((name) => !isRecord && names.includes(name)).map((name) => caveats[name]);

function marks({ state, chosen, advice, mistake, isElsewhere }) {
  if (mistake) return new Map([...shownMarks(mistake.played.clicks, "mistaken"), ...shownMarks(mistake.better.clicks, "hinted")]);
  if (state.watching) return new Map(shownMarks(advice?.picked.clicks ?? [], "hinted"));
  return isElsewhere ? new Map() : marksOf(state.moves, chosen, advice?.picked.clicks);
}

export function showWords({ state, chosen, advice, mistake, isElsewhere, pointedAt, trouble, note }) {
  const { said, status } = mistake ? mistakeLines(mistake) : {
    said: advice ? adviceLine(advice) : state.scene.last_move,
    status: isElsewhere ? "This game goes on in another tab." : chosen.length ? "Now choose where it goes, or choose it again to put it back" : state.scene.status,
  };
  const write = (id, text) => byId(id).textContent === text || (byId(id).textContent = text);
  write("last-move", pointedAt || note || said);
  byId("last-move").classList.toggle("pointed", Boolean(pointedAt || note));
  write("status", status);
  write("message", [trouble?.text, state.why_not_kept && `This game will end with the server: ${state.why_not_kept}`].filter(Boolean).join("\n"));
}

function showButtons({ state, chosen, mistake, isElsewhere, trouble, review }) {
  const { watching, waits_for: waitsFor } = state;
  const isHere = !mistake && !isElsewhere;
  const isReviewing = Boolean(review) && !review.mistakes;
  const shown = {
    "take-back": isHere && (state.may_take_back || chosen.length > 0),
    deal: isHere && !watching && waitsFor === "deal",
    review: isHere && Boolean(state.to_review),
    again: isHere && !waitsFor && !state.is_record,
    download: isHere && !waitsFor,
    "play-here": isElsewhere,
    return: Boolean(mistake),
    retry: isHere && waitsFor === "bot" && ["failed", "unanswered"].includes(trouble?.kind),
    rescue: isHere && ["failed", "overdue", "absent"].includes(trouble?.kind),
    reload: !state.absent_bot,
    save: !state.absent_bot,
    controls: isHere && watching,
  };
  for (const [id, isShown] of Object.entries(shown)) byId(id).hidden = !isShown;
  // A short deal is judged in one go, and "0%" until its end would look stuck.
  const share = review?.done ? ` ${Math.round(100 * review.done)}%` : "";
  byId("review").textContent = isReviewing ? `Reviewing…${share}` : "Review the deal";
  byId("rules").disabled = false;
  byId("hint").disabled = !isHere || waitsFor !== (watching ? "bot" : "you");
  byId("download").href = byId("save").href = `/api/games/${state.key}/record`;
  document.body.dataset.version = state.version;
}

function showWatching({ state, isRunning }) {
  const { key, waits_for: waitsFor, step, steps, deal_starts: starts } = state;
  byId("back").disabled = step === 0;
  byId("run").disabled = byId("forward").disabled = !waitsFor;
  byId("run").textContent = isRunning && waitsFor ? "Pause" : "Play";
  byId("step").max = steps;
  if (!byId("step").matches(":active")) byId("step").value = step;
  byId("step-number").textContent = `${step} / ${steps}`;
  byId("deal-starts").replaceChildren(...starts.map((start) => new Option("", start)));
  byId("deal-number").hidden = starts.length < 2;
  if (byId("deal-number").dataset.starts !== starts.join()) byId("deal-number").replaceChildren(...starts.map((start, index) => new Option(`Deal ${index + 1}`, start)));
  byId("deal-number").dataset.starts = starts.join();
  byId("deal-number").value = starts.findLast((start) => start < step + (waitsFor !== "deal"));
  drawRecordControls(key);
}
