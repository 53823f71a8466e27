// Behaviour that any page can ask for with a data attribute.

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
    event.stopPropagation();
  }
  const offer = event.target.closest("[data-fill]");
  if (offer) {
    const field = offer.form.elements[offer.dataset.fill];
    field.value = offer.value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.focus();
  }
  const language = event.target.closest("[data-language]")?.dataset.language;
  if (language) {
    event.preventDefault();
    document.cookie = `chatbot_language=${language}; path=/; max-age=31536000; samesite=lax`;
    location.reload();
  }
}, true);

// Redraws a running job's progress each second, and loads the whole page again when the job ends.
async function follow(panel) {
  const response = await fetch(panel.dataset.follow).catch(() => null);
  if (response?.status === 204 || response?.redirected) return location.replace(panel.dataset.then);
  if (response?.ok) panel.innerHTML = await response.text();
  setTimeout(follow, 1000, panel);
}
document.querySelectorAll("[data-follow]").forEach(follow);

// Lets the keyboard reach text that scrolls in its own box. Not every browser does.
const scrolling = new ResizeObserver((changes) => {
  for (const { target } of changes) if (target.scrollHeight > target.clientHeight) target.tabIndex = 0;
});
document.querySelectorAll("pre, .long").forEach((box) => scrolling.observe(box));
