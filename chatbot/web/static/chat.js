// What Gradio leaves undone on the chat page. After one failed call Gradio stops until the page is reloaded, so its calls
// pass through here: one at a time and in order, each repeated until the server has answered it.

(() => {
  const PHRASES = JSON.parse(document.getElementById("phrases").textContent);
  const CALL_SECONDS = 60;
  const LONGEST_PAUSE_SECONDS = 5;
  const drafts = widget ? localStorage : sessionStorage;
  const plainFetch = window.fetch.bind(window);
  const find = (selector) => document.querySelector(selector);
  const make = (className, textContent = "") => Object.assign(document.createElement("div"), { className, textContent });

  // A frame on another site may have no cookies, so there the choice of language is remembered.
  let chosen = parent === window ? null : localStorage.getItem("chatbot_language") ?? widget?.language;
  const phrases = () => PHRASES[find("#masthead .ui")?.lang ?? ((chosen ?? navigator.language).startsWith("zh") ? "zh" : "en")];

  let line = Promise.resolve();
  let view = null;  // as the server last gave it
  let sending = null;  // the message that waits for its reply
  let ratings = 0;  // that are not saved yet
  let following = true;  // whether to keep the latest reply in sight
  let unexplained = false;  // whether the owner's panel is behind the chat
  let ready = false;

  window.fetch = (url, options) => (String(url).includes("/gradio_api/run/predict") ? call(url, options) : plainFetch(url, options));

  async function call(url, options) {
    const request = JSON.parse(options.body);
    const { api_name: name, outputs } = gradio_config.dependencies.find((each) => each.id === request.fn_index);
    const answer = (body) => new Response(JSON.stringify(body ?? { data: outputs.map(() => ({ __type__: "update" })) }));
    const [sends, explains] = [name.startsWith("send"), name.startsWith("explain")];
    const text = request.data[1] ?? request.event_data?.value ?? "";
    if (sends ? sending !== null || !text.trim() : explains && !unexplained) return answer();
    if (sends) sending = text;
    ratings += name === "rate";
    const delivery = (line = line.then(() => {
      if ((sends || explains) && view) request.data[0] = view;  // the call before this one may have opened another conversation
      return deliver(url, { ...options, body: JSON.stringify(request) });
    }));
    if (sends) queueMicrotask(() => startWaiting(text, request.data.length > 1));  // once the server is at work
    const body = await delivery;
    ratings -= name === "rate";
    if (!explains) following = name !== "rate";
    if (sends || explains) unexplained = sends && Boolean(body && !widget && find("#masthead .owners"));
    if (typeof body?.data[0] === "string") view = body.data[0];
    if (sends) stopWaiting(Boolean(body));
    return answer(body);
  }

  // Gives the server's answer, or null if it refuses for good.
  async function deliver(url, options) {
    for (let pause = 0.5; ; pause = Math.min(2 * pause, LONGEST_PAUSE_SECONDS)) {
      const headers = new Headers(options.headers);
      const visitor = localStorage.getItem("chatbot_visitor");
      if (visitor) headers.set("X-Visitor", visitor);
      if (chosen) headers.set("X-Language", chosen);
      const response = await plainFetch(url, { ...options, headers, signal: AbortSignal.timeout(CALL_SECONDS * 1000) }).catch(() => null);
      const body = await response?.json().catch(() => null);
      if (response?.ok && Array.isArray(body?.data)) {
        if (response.headers.has("X-Visitor") && parent !== window) localStorage.setItem("chatbot_visitor", response.headers.get("X-Visitor"));
        notify("");
        return body;
      }
      const reason = typeof body?.error === "string" ? body.error : null;
      const passing = !response || response.ok || response.status > 500 || [408, 429].includes(response.status) || body?.title === "passing";
      if (!passing) {
        notify(reason ?? phrases().failed);
        return null;
      }
      const { away, unsent, unsaved, retrying } = phrases();
      notify([reason ?? away, sending !== null && unsent, ratings && unsaved, retrying].filter(Boolean).join(" "));
      await new Promise((resume) => setTimeout(resume, pause * 1000));
    }
  }

  function notify(text) {
    if ((find("#notice")?.textContent ?? "") === text) return;
    find("#notice")?.remove();
    if (!text) return;
    const note = Object.assign(make("", text), { id: "notice" });
    note.setAttribute("role", "alert");
    find("#composer")?.before(note);
    announce();
  }

  const box = () => find("#message textarea");
  function type(text) {
    box().value = text;
    box().dispatchEvent(new Event("input", { bubbles: true }));
  }
  const unsentText = () => [sending, box().value].filter(Boolean).join("\n");
  const keepDraft = () => drafts.setItem("chatbot_draft", unsentText());

  function startWaiting(text, typed) {
    if (typed && box().value.startsWith(text)) type(box().value.slice(text.length));
    find("#waiting")?.remove();
    const waiting = Object.assign(make(""), { id: "waiting" });
    const dots = make("dots", phrases().waiting);
    dots.setAttribute("role", "status");
    waiting.append(make("mine", text), dots);
    const log = find("#chat .bubble-wrap");
    log.append(waiting);
    log.scrollTop = log.scrollHeight;
    following = false;
    if (!matchMedia("(pointer: coarse)").matches) box().focus();
  }

  function stopWaiting(answered) {
    const text = unsentText();
    const waiting = find("#waiting");
    sending = null;
    if (answered) {
      waiting.className = "answered";  // it goes when Gradio has drawn the reply, so that nothing flickers
      setTimeout(() => waiting.remove(), 500);
      keepDraft();
    } else {
      waiting.remove();
      type(text);
    }
  }

  // A reply is read from its start, with as much of its question above it as is useful.
  function follow() {
    const log = find("#chat .bubble-wrap");
    const [question, reply] = [...document.querySelectorAll("#chat .message-row")].slice(-2);
    if (!following || !reply) return;
    const place = (row) => row.getBoundingClientRect().top - log.getBoundingClientRect().top + log.scrollTop;
    log.scrollTop = Math.max(place(question) - 12, place(reply) - log.clientHeight / 3);
  }

  let announced = false;
  function announce() {
    if (!announced) tellWidget("ready");
    announced = true;
  }

  function redrawn(changes) {
    if (changes.some((each) => (each.target.parentElement ?? each.target).closest?.("#chat .message-wrap"))) find("#waiting.answered")?.remove();
    const masthead = find("#masthead .ui");
    if (!masthead || !box()) return;
    if (document.title !== masthead.dataset.title) document.title = masthead.dataset.title;
    if (document.documentElement.lang !== masthead.lang) document.documentElement.lang = masthead.lang;  // it restyles the whole page
    if (!ready) {
      ready = true;
      if (!box().value) type(drafts.getItem("chatbot_draft") ?? "");
      if (parent === window) box().focus();
      new ResizeObserver(follow).observe(find("#chat"));
      announce();
    }
    follow();
  }
  new MutationObserver(redrawn).observe(document.documentElement, { childList: true, characterData: true, subtree: true });

  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    addEventListener(name, (event) => { if (event.target.closest?.("#chat")) following = false; }, { capture: true, passive: true });
  }
  addEventListener("input", (event) => event.target === box() && keepDraft(), true);
  addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && tellWidget("close"));
  addEventListener("message", (event) => event.source === parent && event.data?.chatbot === "focus" && box()?.focus());
  // In a frame the switch must work without the cookie that page.js sets.
  addEventListener("click", (event) => {
    const language = event.target.closest("[data-language]")?.dataset.language;
    if (!language || parent === window) return;
    event.preventDefault();
    event.stopPropagation();
    localStorage.setItem("chatbot_language", chosen = language);
    find("#masthead [data-event=select]").click();
  }, true);
})();
