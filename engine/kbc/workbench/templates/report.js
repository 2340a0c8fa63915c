document.addEventListener("input", ({ target }) => {
  if (!target.matches(".filter")) return;
  const words = target.value.toLowerCase().split(/\s+/);
  for (const rule of target.closest(".part").querySelectorAll(".rule")) {
    const text = rule.querySelector(".text").textContent.toLowerCase();
    rule.hidden = !words.every((word) => text.includes(word));
  }
});
