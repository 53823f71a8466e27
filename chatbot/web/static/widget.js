// A chat bubble for any page. It is served as /widget.js, with the owner's title and colour filled in.
// The chat loads, in a frame, when it is first opened. What the chat must remember is kept in the storage of this page's
// site, because browsers may give a frame neither cookies nor storage.

((looks, script) => {
  if (document.querySelector("chatbot-widget")) return;
  const server = new URL(script.src).origin;
  const wanted = script.dataset.language || document.documentElement.lang || navigator.language;
  const language = wanted.toLowerCase().startsWith("zh") ? "zh" : "en";
  const phrases = looks.phrases[language];
  const KEY = `chatbot ${server}`;
  const PHONE = "(max-width: 480px), (max-height: 420px)";
  const LOAD_SECONDS = 90;

  function recall(storage) {
    try { return JSON.parse(window[storage].getItem(KEY)); } catch { return null; }
  }
  function remember(storage, value) {
    try { window[storage].setItem(KEY, JSON.stringify(value)); } catch { /* the chat then lasts for this page only */ }
  }
  function make(tag, attributes, ...children) {
    const element = ["svg", "path"].includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  }
  const icon = (d) => make("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, make("path", { d }));

  const bubble = make("button", { class: "bubble", "aria-label": phrases.open, "aria-expanded": "false" },
    icon("M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-5l-5 4v-4a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4z"));
  const closer = make("button", { class: "close", "aria-label": phrases.close }, icon("M6 6l12 12M18 6L6 18"));
  const status = make("p", { role: "status" });
  const panel = make("div", { class: "panel", role: "dialog", "aria-label": phrases.title, hidden: "" }, closer, status);
  const host = make("chatbot-widget", { lang: language });
  const root = host.attachShadow({ mode: "open" });
  // A constructed sheet, since a site's Content-Security-Policy may forbid <style>.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host { all: initial !important; }
    button { border: 0; border-radius: 50%; cursor: pointer; display: grid; padding: 0; place-items: center; }
    button:focus-visible { box-shadow: 0 0 0 2px #fff; outline: 3px solid #1c2430; outline-offset: 2px; }
    svg { fill: none; height: 26px; stroke: currentColor; stroke-linecap: round; stroke-linejoin: round; stroke-width: 2; width: 26px; }
    .bubble, .panel { box-shadow: 0 4px 24px #0004; position: fixed; right: 20px; z-index: 2147483000; }
    .bubble { background: ${looks.fill}; bottom: 20px; color: ${looks.onFill}; height: 56px; width: 56px; }
    .panel { background: #f5f6f8; border-radius: 14px; bottom: 88px; color: #1c2430; height: min(640px, 100dvh - 108px); overflow: hidden; width: 400px; }
    .close { background: none; color: inherit; height: 44px; position: absolute; right: 4px; top: 4px; width: 44px; z-index: 2; }
    p { background: inherit; display: grid; font: 15px system-ui, sans-serif; inset: 0; margin: 0; padding: 24px; place-items: center; position: absolute; }
    p:empty { display: none; }
    iframe { border: 0; height: 100%; width: 100%; }
    @media (prefers-color-scheme: dark) { .panel { background: #10151c; color: #e6eaf0; } }
    @media ${PHONE} { .panel { border-radius: 0; height: 100dvh; inset: 0; width: 100%; } }
    @media print { .bubble, .panel { display: none; } }`);
  root.adoptedStyleSheets = [sheet];
  root.append(bubble, panel);

  let frame, memory, patience, started;
  let wantsFocus = false;

  function load() {
    const token = [...crypto.getRandomValues(new Uint8Array(18))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    memory = { chatbot_visitor: token, ...memory, ...recall("localStorage") };
    remember("localStorage", memory);
    const handed = encodeURIComponent(JSON.stringify({ origin: location.origin, language, memory }));
    frame?.remove();
    frame = panel.appendChild(make("iframe", { title: phrases.title, src: `${server}/#widget=${handed}` }));
    // A frame tells nothing of a failure, but it would have spoken before it had loaded.
    started = false;
    retryIn(LOAD_SECONDS);
    frame.addEventListener("load", () => started || retryIn(5), { once: true });
  }
  function retryIn(seconds) {
    clearTimeout(patience);
    patience = setTimeout(() => {
      status.textContent = phrases.away;
      if (panel.hidden) retryIn(2);
      else load();
    }, seconds * 1000);
  }
  function focusChat() {
    frame.focus();
    frame.contentWindow.postMessage({ chatbot: "focus" }, server);
  }
  function show(open, focus = true) {
    panel.hidden = !open;
    bubble.setAttribute("aria-expanded", open);
    remember("sessionStorage", open);
    if (open && !frame) {
      status.textContent = phrases.loading;
      load();
    }
    wantsFocus = open && focus;
    if (!focus) return;
    if (!open) bubble.focus();
    else if (status.textContent) closer.focus();
    else focusChat();
  }

  bubble.addEventListener("click", () => show(panel.hidden));
  closer.addEventListener("click", () => show(false));
  root.addEventListener("keydown", (event) => event.key === "Escape" && show(false));
  addEventListener("message", ({ source, origin, data }) => {
    if (origin !== server || source !== frame?.contentWindow) return;
    if (data?.chatbot === "started") {
      started = true;
      retryIn(LOAD_SECONDS);
    }
    if (data?.chatbot === "ready") {
      clearTimeout(patience);
      status.textContent = "";
      if (wantsFocus && root.activeElement) focusChat();
    }
    if (data?.chatbot === "remember") remember("localStorage", memory = data.memory);
    if (data?.chatbot === "close") show(false);
  });

  function start() {
    if (document.querySelector("chatbot-widget")) return;
    document.body.append(host);
    // On a phone the chat would hide the page that the visitor has just asked for.
    if (recall("sessionStorage") && !matchMedia(PHONE).matches) show(true, false);
  }
  if (document.body) start();
  else addEventListener("DOMContentLoaded", start);
})(OWNERS_LOOKS, document.currentScript);
