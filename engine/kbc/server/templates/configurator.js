// The answers live in the browser's history, so its Back button goes back one question.
// An answer is [fact, value], or [fact] for "don't know".
const step = document.getElementById("step");
let answers = history.state ?? [];
let latest = 0;

async function show(wanted, { remember = false, quiet = false } = {}) {
  const turn = ++latest;
  step.setAttribute("aria-busy", "true");
  const html = await fragment("step", wanted);
  if (turn !== latest) return false;
  step.removeAttribute("aria-busy");
  if (html === null) return false;
  const typed = step.querySelector(".typed input");
  step.innerHTML = html;
  const refused = JSON.parse(step.firstElementChild.dataset.refused);
  answers = wanted.filter((_, place) => !refused.includes(place));
  if (remember && !refused.length) history.pushState(answers, "");
  const field = step.querySelector(".typed input");
  if (field && field.name === typed?.name && (quiet || refused.length)) field.value = typed.value;
  if (!quiet || document.activeElement === document.body) (field ?? step.querySelector("h1")).focus();
  return true;
}

const go = (wanted) => show(wanted, { remember: true });
const without = (...facts) => answers.filter(([fact]) => !facts.includes(fact));
const reply = (fact, ...value) => go([...answers, [fact, ...value]]);

const actions = {
  reply: ({ name, value }) => reply(name, value),
  skip: ({ name }) => reply(name),
  back: () => go(answers.slice(0, -1)),
  change: ({ name }) => go(without(name)),
  restart: () => go([]),
  apply: ({ value }) => {
    const changes = JSON.parse(value);
    go([...without(...Object.keys(changes)), ...Object.entries(changes)]);
  },
};

step.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  if (button) actions[button.dataset.action](button);
});
step.addEventListener("submit", (event) => {
  event.preventDefault();
  const { name, value } = event.target.querySelector("input");
  reply(name, value);
});
step.addEventListener("change", async ({ target }) => {
  if (target.files?.length) reply(target.name, (await upload(target.files[0])).value);
});
document.addEventListener("keydown", (event) => {
  if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const choices = [...step.querySelectorAll(".choice")];
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (move && choices.length) {
    event.preventDefault();
    const here = choices.indexOf(document.activeElement);
    choices.at((here < 0 ? Math.min(move, 0) : here + move) % choices.length).focus();
  }
  step.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`)?.click();
});
addEventListener("popstate", () => show(history.state ?? []));

if (answers.length) show(answers);
follow(step.dataset, () => show(answers, { quiet: true }));
