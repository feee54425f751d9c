// Turns clicks, forms and keys into actions, and applies what the server sends back.
// An element with data-action is sent to the server. One with data-do is handled here.
const ticked = () => $$("#documents .document input:checked").map((box) => box.dataset.id);
const questionBox = () => $(".composer textarea");
const filterRule = document.head.appendChild(make("style"));
let sentAt = 0;
let fileAdded = () => {};

function alertWith(message, inDialog = $("#dialog")?.open) {
  if (inDialog) return remark(message, true);
  const close = make("button", { className: "link", textContent: "Dismiss", dataset: { do: "dismiss" } });
  setPanel("alert", make("p", { className: "toast bad", role: "alert" }, message, close).outerHTML);
}

function remark(message, isBad = false) {
  if ($("#dialog .remark")) Object.assign($("#dialog .remark"), { textContent: message, className: `remark ${isBad ? "failure" : ""}` });
}

// On a narrow screen one pane is in front: "screen", "files", "chats" or "reader".
function bringForward(pane) {
  document.body.dataset.pane = pane;
}

function showScreen(name) {
  document.body.dataset.screen = sessionStorage.screen = name;
  for (const tab of $$(".masthead [role=tab]")) tab.ariaSelected = tab.dataset.screen === name;
  bringForward("screen");
}

function putInComposer(text) {
  showScreen("chat");
  sessionStorage.draft = questionBox().value = text;
  questionBox().focus();
  return questionBox();
}

function sayWhereTextGoes(form) {
  const host = URL.parse(form.address.value)?.hostname;
  const isHere = !host || /^(localhost|127\.[\d.]+|\[::1\])$/.test(host);
  const said = isHere ? "Text goes to this address, on the machine that runs Pagewitness." : `Your questions, and passages and figures from your PDFs, will leave this machine for ${host}.`;
  Object.assign(form.querySelector(".leaves"), { textContent: host ? said : "", className: `leaves ${isHere ? "small" : "notice"}` });
}

function tickShown(isTicked) {
  for (const box of $$("#documents .document input")) if (box.checkVisibility()) box.checked = isTicked;
  send({ action: "tick_only" });
}

const BUTTONS = {
  ...READER_BUTTONS,
  screen: ({ screen }) => {
    showScreen(screen);
    if (screen === "trace") send({ action: "trace" });
    if (screen === "search") $(".finder input").focus();
  },
  pane: ({ pane }) => bringForward(document.body.dataset.pane === pane ? "screen" : pane),
  dismiss: () => setPanel("alert", ""),
  close: () => $("#dialog").close(),
  edit: ({ text }) => putInComposer(text),
  tickAll: () => tickShown(true),
  tickNone: () => tickShown(false),
  clearFile: (_, button) => (button.form.file.value = ""),
  preset: ({ address }, button) => {
    button.form.address.value = address;
    sayWhereTextGoes(button.form);
  },
  copy: ({ text }, button) => {
    // The clipboard's own interface is closed to a page that is served without HTTPS.
    const fill = (event) => (event.clipboardData.setData("text/plain", text), event.preventDefault());
    document.addEventListener("copy", fill, { once: true });
    document.execCommand("copy");
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1500);
  },
};

const INSTRUCTIONS = {
  more: () => {},
  error: (message) => alertWith(message),
  remark: (message) => remark(message),
  screen: showScreen,
  show: showInReader,
  added: () => fileAdded(),
  download: ({ name, uri }) => make("a", { href: uri, download: name }).click(),
  offered: (names) => $("#offered")?.replaceChildren(...names.map((value) => make("option", { value }))),
  removed: (doc) => reader.doc === doc && closeDocument(),
  renamed: ({ doc, name }) => reader.doc === doc && ($("#viewer .caption").textContent = reader.contents.name = name),
  received: (text) => questionBox().value === text && $(".composer").reset(),
  dialog: (html) => {
    $("#dialog").innerHTML = html;
    html ? $("#dialog").showModal() : $("#dialog").close();
    if ($("#dialog .leaves")) sayWhereTextGoes($("#dialog form"));
  },
};

async function apply(updates) {
  const before = conversationState();
  for (const [name, value] of Object.entries(updates)) if (!(name in INSTRUCTIONS)) await setPanel(name, value);
  await pause(0); // in which Gradio redraws them
  for (const [name, value] of Object.entries(updates)) INSTRUCTIONS[name]?.(value);
  // Once a box has been clicked, its attribute no longer moves its tick.
  if (updates.documents) for (const box of $$("#documents .document input")) box.checked = box.hasAttribute("checked");
  if (updates.review) $("#review select").value = $("#review option[selected]").value;
  if (conversationState() !== before) {
    const last = $("#live .turn") ?? $("#intro .intro") ?? $("#thread .turn:last-of-type");
    if (last) $("#scroller").scrollBy(0, last.getBoundingClientRect().top - $("#scroller").getBoundingClientRect().top - 12);
  }
  restoreFocus();
}

const conversationState = () => [$("#thread [data-last]")?.dataset.last, $("#live")?.textContent.length, $("#intro h2")?.textContent].join();

// A redrawn panel loses the keyboard's place. Give it to the same control, or else to the question box.
let focused = null;
document.addEventListener("focusin", ({ target }) => (focused = { target, panel: target.closest(".block[id]") }));
document.addEventListener("pointerup", () => (focused = null));

function restoreFocus() {
  if (!focused?.panel || focused.target.checkVisibility() || !["BODY", focused.target.tagName].includes(document.activeElement.tagName)) return;
  const name = (control) => `${control.tagName} ${control.dataset.action} ${control.ariaLabel ?? control.dataset.id}`;
  const twin = [...focused.panel.querySelectorAll(":is(button, input, select):enabled")].find((control) => name(control) === name(focused.target));
  [twin, questionBox(), $("[role=tab][aria-selected=true]")].find((control) => control?.checkVisibility())?.focus({ preventScroll: true });
}

// One at a time, so that a folder of hundreds does not swamp the server.
let adding = Promise.resolve();
function addFiles(files) {
  adding = adding.then(async () => {
    for (const [index, file] of files.entries()) {
      $(".drop").dataset.busy = files.length > 1 ? `Adding ${index + 1} of ${files.length}…` : "Adding…";
      const added = new Promise((resolve) => (fileAdded = resolve));
      const isTaken = await send({ action: "add", text: file.name, number: file.size, upload: await uploaded(file) });
      if (isTaken) await Promise.race([added, pause(20000)]);
    }
    delete $(".drop").dataset.busy;
  });
}

const isPdf = ({ name }) => /^[^.].*\.pdf$/i.test(name);

async function filesIn(entry, isInFolder = false) {
  if (entry.isFile) return isInFolder && !isPdf(entry) ? [] : [await new Promise((resolve) => entry.file(resolve))];
  const [listing, files] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((resolve) => listing.readEntries(resolve))).length; ) {
    for (const inner of batch) files.push(...(await filesIn(inner, true)));
  }
  return files;
}

function addFolder(files) {
  files.length ? addFiles(files) : alertWith("That folder holds no PDF.");
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-action], button[data-do]");
  if (!button) return;
  const { confirm: question, do: deed, ...data } = button.dataset;
  if (deed) return BUTTONS[deed](data, button);
  if (event.detail > 1 || (question && !confirm(question))) return;
  setPanel("alert", "");
  send(data);
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.closest(".block[id]")) return;
  event.preventDefault();
  const { file, ...fields } = Object.fromEntries(new FormData(form, event.submitter));
  if (form.matches(".turner")) return scrollToPoint(Number(fields.number));
  if (form.matches(".find")) return findInDocument(fields.text);
  if (form.matches(".composer")) {
    if ($("#live .working") || Date.now() - sentAt < 400) return;
    sentAt = Date.now();
  }
  setPanel("alert", "");
  const isTaken = await send({ ...form.dataset, ...fields, upload: file?.size ? await uploaded(file) : "" });
  if (isTaken && form.matches(".new-column") && form.text.value === fields.text) form.reset();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("#dropzone input")) {
    target.webkitdirectory ? addFolder([...target.files].filter(isPdf)) : addFiles([...target.files]);
    target.value = "";
  } else if (target.matches("input[type=checkbox][data-action]")) send({ ...target.dataset, number: Number(target.checked) });
  else if (target.matches("select[data-action]")) send({ ...target.dataset, id: target.value });
});

// What is in the question box outlasts a reload, and a return to the login page.
document.addEventListener("input", ({ target }) => {
  if (target === questionBox()) sessionStorage.draft = target.value;
  else if (target.name === "address") sayWhereTextGoes(target.form);
  else if (target.matches(".filter input")) {
    const words = target.value.split(/\s+/).filter(Boolean);
    const fits = words.map((word) => `[data-words*="${CSS.escape(word)}" i]`).join("");
    filterRule.textContent = fits && `.document:not(${fits}), #documents .group:not(:has(${fits})) { display: none !important; }`;
  }
});
document.addEventListener("reset", ({ target }) => target.matches(".composer") && sessionStorage.removeItem("draft"));

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox], [type=file])");
  if (event.target === questionBox() && event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    event.target.form.requestSubmit();
  } else if (event.key === "Escape" && $("#live .working") && !$("#dialog").open) {
    send({ action: "stop" });
  } else if (event.key === "/" && !isTyping && !$("#dialog").open) {
    event.preventDefault();
    showScreen("chat");
    questionBox().focus();
  } else if (event.target.matches(".grip") && ["ArrowLeft", "ArrowRight"].includes(event.key)) {
    setReaderWidth($("#reading").offsetWidth + (event.key === "ArrowLeft" ? 40 : -40));
  }
});

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, async (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target.matches(".attack input")) return;
    event.preventDefault();
    $(".drop")?.classList.toggle("over", name === "dragover");
    if (name !== "drop") return;
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    if (!entries.some((entry) => entry?.isDirectory)) return addFiles([...event.dataTransfer.files]);
    addFolder((await Promise.all(entries.map((entry) => filesIn(entry)))).flat());
  });
}

// Another tab, or the command line, may have changed the library meanwhile.
document.addEventListener("visibilitychange", () => document.hidden || fetchUpdates());

(async () => {
  while (!(questionBox() && frame() && $("#dialog"))) await pause(20);
  questionBox().value = sessionStorage.draft ?? "";
  closeDocument();
  openPage();
  await secret;
  send({ action: "load" });
  BUTTONS.screen({ screen: document.body.dataset.screen ?? sessionStorage.screen ?? "chat" });
})();
