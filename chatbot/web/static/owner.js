// Keeps what is typed in a form with `data-draft` until that form has been saved: through the saving of another form,
// a reload, an error or a new sign-in. Drafts stay in this tab.

const PREFIX = "draft ";
const forms = [...document.querySelectorAll("form[data-draft]")];
const isChoice = (field) => field.type === "checkbox" || field.type === "radio";
const firstValue = (field) => field.defaultValue ?? (field.querySelector("[selected]") ?? field.options[0])?.value;
const isChanged = (field) => field.value !== firstValue(field);
const fieldsOf = (form) => [...form.elements].filter((field) => field.name && field.tagName !== "BUTTON");
const shapeOf = (form) => fieldsOf(form).filter((field) => !isChoice(field)).map((field) => field.name).join();

function keep(form) {
  const fields = fieldsOf(form);
  const typed = fields.filter((field) => !isChoice(field) && isChanged(field) && field.value.trim());
  sessionStorage.setItem(PREFIX + form.dataset.draft, JSON.stringify({
    page: location.pathname,
    shape: shapeOf(form),
    // Hidden fields too: a draft that is restored over a newer entry must be refused as stale, once.
    values: fields.filter((field) => !isChoice(field)).map((field) => (field.type === "hidden" || isChanged(field) ? field.value : null)),
    choices: Object.fromEntries(fields.filter(isChoice).map((field) => [`${field.name} ${field.value}`, field.checked])),
    typed: typed.map((field) => field.value),
  }));
}

function restore(form, draft) {
  fieldsOf(form).filter((field) => !isChoice(field)).forEach((field, at) => {
    if (draft.values[at] !== null && !(field.type === "hidden" && draft.warned)) field.value = draft.values[at];
  });
  for (const field of fieldsOf(form).filter(isChoice)) {
    field.checked = draft.choices[`${field.name} ${field.value}`] ?? field.checked;
  }
  const folded = form.closest("details");
  if (folded) folded.open = true;
}

function notify(key, template, texts, place) {
  const note = document.getElementById(template).content.firstElementChild.cloneNode(true);
  for (const text of texts) note.lastElementChild.before(Object.assign(document.createElement("pre"), { textContent: text }));
  note.querySelector("button").onclick = () => {
    sessionStorage.removeItem(key);
    location.reload();
  };
  place.prepend(note);
}

const sent = sessionStorage.getItem("sent");
sessionStorage.removeItem("sent");
// A page that answers a refused form has the typed text already.
if (sent && (new URLSearchParams(location.search).has("done") || document.querySelector("[data-stale]"))) {
  sessionStorage.removeItem(PREFIX + sent);
}
if (sent && document.querySelector("[data-conflict]") && sessionStorage.getItem(PREFIX + sent)) {
  sessionStorage.setItem(PREFIX + sent, JSON.stringify({ ...JSON.parse(sessionStorage.getItem(PREFIX + sent)), warned: true }));
}
const back = document.querySelector("[data-back]");
if (back) {
  back.href = sessionStorage.getItem("page") ?? back.href;
} else {
  const here = new URL(location);
  here.searchParams.delete("done");
  sessionStorage.setItem("page", here);
}
for (const key of Object.keys(sessionStorage).filter((each) => each.startsWith(PREFIX))) {
  const draft = JSON.parse(sessionStorage.getItem(key));
  const form = forms.find((each) => PREFIX + each.dataset.draft === key);
  if (form && shapeOf(form) === draft.shape) {
    restore(form, draft);
    if (draft.typed.length) notify(key, "restored", [], form);
  } else if (!back && draft.page === location.pathname && draft.typed.length) {
    notify(key, "orphaned", draft.typed, document.querySelector("main"));
  }
}
for (const form of forms) {
  form.addEventListener("input", () => keep(form));
  form.addEventListener("submit", (event) => {
    if (!event.submitter?.hasAttribute("data-keeps-draft")) sessionStorage.setItem("sent", form.dataset.draft);
  });
}
document.querySelector("[data-sign-out]")?.addEventListener("submit", () => sessionStorage.clear());
