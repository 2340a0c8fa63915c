const files = new Map();
let latest = 0;

const fields = () => [...document.querySelectorAll("#try .field")];

async function tryFacts() {
  const turn = ++latest;
  const uploads = [...document.querySelectorAll("#try [type=file]")].map((input) => {
    const file = files.get(input.name);
    const preview = input.nextElementSibling;
    preview.hidden = !file;
    if (file) preview.src = file.url;
    return [input.name, file?.value];
  });
  const typed = fields().map(({ name, value }) => [name, value]);
  const html = await fragment("try", Object.fromEntries([...typed, ...uploads].filter(([, value]) => value)));
  if (turn !== latest || html === null) return;
  const verdict = document.querySelector(".verdict");
  verdict.innerHTML = html;
  for (const rule of document.querySelectorAll(".fired")) rule.classList.remove("fired");
  for (const link of verdict.querySelectorAll("[data-fired]")) {
    document.getElementById(link.dataset.fired)?.classList.add("fired");
  }
}

/** Swap the new report in, and keep what was typed and which rules were open. */
async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) return false;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const typed = new Map(fields().map(({ name, value }) => [name, value]));
  const open = [...document.querySelectorAll(".rule[open]")].map(({ id }) => id);
  const focused = document.activeElement.name;
  document.querySelector(".layout").replaceWith(page.querySelector(".layout"));
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  for (const field of fields()) {
    field.value = typed.get(field.name) ?? "";
    if (field.name === focused) field.focus({ preventScroll: true });
  }
  await tryFacts();
  return true;
}

document.addEventListener("input", async ({ target }) => {
  if (!target.closest("#try")) return;
  if (target.files?.length) files.set(target.name, await upload(target.files[0]));
  tryFacts();
});
document.addEventListener("click", ({ target }) => {
  if (!target.matches("#clear")) return;
  for (const input of document.querySelectorAll("#try :is(input, select)")) input.value = "";
  files.clear();
  tryFacts();
});

tryFacts();
follow(document.getElementById("try").dataset, refresh);
