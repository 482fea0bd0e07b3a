// What the page's parts share. Whatever may hold a name goes into the page as text, never as HTML.

const SLOW_ANSWER_MS = 1500;

export const byId = (id) => document.getElementById(id);

export function make(tag, { dataset, ...properties }, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.dataset, dataset);
  element.append(...children);
  return element;
}

// Leaves equal children alone, since a click is lost if its element is replaced between press and release.
export function fill(parent, ...children) {
  const isSame = children.length === parent.children.length && children.every((child, index) => child.isEqualNode(parent.children[index]));
  if (!isSame) parent.replaceChildren(...children);
}

// What the browser keeps for this address, across reloads and tabs.
export const recall = (name, usual) => JSON.parse(localStorage.getItem(name)) ?? usual;
export const remember = (name, value) => localStorage.setItem(name, JSON.stringify(value));

// Asks the server. An error has the server's words as its message, and the response's status.
export async function ask(method, path, body) {
  let response, answer;
  try {
    response = await fetch(`/api/${path}`, { method, body: typeof body === "object" ? JSON.stringify(body) : body });
    answer = await response.json();
  } catch {
    throw new Error("The table does not answer. Is cardzoo play still running?");
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// Runs a task that may be slow or fail, and says so in the element of that id.
export async function attempt(id, task) {
  const say = (text) => { byId(id).textContent = text; };
  const slow = setTimeout(say, SLOW_ANSWER_MS, "Working… A game is compiled on its first use.");
  say("");
  await task().then(() => say(""), (error) => say(error.message));
  clearTimeout(slow);
}

// Has the server compile the game's bots ahead of their first use, and tells whether it is still at that.
export const warmUp = (game) => ask("POST", `warm-up/${game}`).then(({ is_compiling: isCompiling }) => isCompiling, () => false);

export async function showRules(game, options) {
  const { title, html } = await ask("GET", `rules/${game}?${new URLSearchParams(options)}`);
  // The one piece of HTML from the server, which escapes the rules' text.
  byId("rules-text").innerHTML = html;
  byId("rules-title").textContent = `The rules of ${title}`;
  byId("rules-dialog").showModal();
  byId("rules-text").scrollTop = 0;
}
