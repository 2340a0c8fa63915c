const { lang } = document.documentElement.dataset;
const trouble = document.getElementById("trouble");

/** Post JSON and get HTML back; or show why not, and get null. */
async function fragment(path, body) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?lang=${lang}`, request).catch(() => null);
  trouble.hidden = response?.ok;
  if (response?.ok) return response.text();
  const refusal = await response?.json().catch(() => null);
  trouble.textContent = refusal?.errors?.[0].message ?? trouble.dataset.offline;
  return null;
}

/** A file as the server takes it in JSON, and as a page can show it. */
function upload(file) {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ url: reader.result, value: { base64: reader.result.split(",").at(-1) } });
    reader.readAsDataURL(file);
  });
}

/** Call `changed` whenever the server has read the knowledge base anew. */
async function follow({ revision, pause = 700 }, changed) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const health = await fetch("health").then((response) => response.json()).catch(() => null);
    document.getElementById("offline")?.toggleAttribute("hidden", Boolean(health));
    if (health && health.revision !== revision && await changed().catch(() => false)) revision = health.revision;
  }
}
