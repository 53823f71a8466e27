// Sends the request written in an operation's form, and shows the answer below it.

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const output = form.querySelector("pre");
  output.hidden = false;
  try {
    const response = await fetch(form.elements.path.value, { method: form.dataset.method, body: form.elements.body?.value });
    const text = await response.text();
    const isJson = text && response.headers.get("content-type") === "application/json";
    output.textContent = `${response.status}\n${isJson ? JSON.stringify(JSON.parse(text), null, 2) : text}`;
  } catch (error) {
    output.textContent = error.message;
  }
});
