// Gives the chat page a localStorage wherever it is shown. It runs before Gradio, which needs one too.
// In the widget, the page around the frame hands over what was remembered, and is told of each change.

const widget = (() => {
  try {
    return parent !== window && location.hash.startsWith("#widget=") ? JSON.parse(decodeURIComponent(location.hash.slice(8))) : null;
  } catch {
    return null;
  }
})();

function tellWidget(chatbot, more) {
  if (widget) parent.postMessage({ chatbot, ...more }, /^http/.test(widget.origin) ? widget.origin : "*");
}

(() => {
  function standIn(name, items, changed = () => {}) {
    const value = {
      getItem: (key) => items[key] ?? null,
      setItem(key, text) { items[key] = String(text); changed(); },
      removeItem(key) { delete items[key]; changed(); },
    };
    Object.defineProperty(window, name, { value, configurable: true });
  }

  for (const name of ["localStorage", "sessionStorage"]) {
    try {
      window[name].getItem("");
    } catch {
      standIn(name, {});
    }
  }
  if (!widget) return;
  standIn("localStorage", widget.memory, () => tellWidget("remember", { memory: widget.memory }));
  document.documentElement.classList.add("widget");
  tellWidget("started");
})();
