// Runs once. The panels are drawn on the server; this passes their clicks and forms back to it.
const $ = (selector) => document.querySelector(selector);
const ticked = () => [...document.querySelectorAll("#documents input:checked")].map((box) => box.dataset.id).join(" ");
const send = (data) => trigger("click", { ...data, docs: ticked() });
let zoom = 1;
let revealViewer = false;
let typed = null; // what was sent from the question box, which keeps it until the server has stored it
let heard = Date.now();

async function uploaded(file) {
  try {
    if (file.size > Number($(".drop").dataset.limit)) return "";
    // Gradio stores equal files of one name once. A random name keeps each visitor's upload their own.
    return (await upload(new File([file], `${crypto.getRandomValues(new Uint32Array(2)).join("-")}.pdf`))).path;
  } catch {
    return "";
  }
}

async function addFiles(files) {
  for (const file of files) {
    $(".drop").classList.add("busy");
    send({ action: "add", text: file.name, number: file.size, upload: await uploaded(file) });
    $(".drop").classList.remove("busy");
  }
}

function showMark() {
  const mark = $("#viewer .highlight");
  const frame = $("#viewer .frame");
  if (!frame) return;
  const [box, view] = [(mark ?? frame.firstElementChild).getBoundingClientRect(), frame.getBoundingClientRect()];
  const [left, top] = [box.left - view.left - 24, box.top - view.top - view.height / 3];
  mark ? frame.scrollBy(left, top) : frame.scrollTo(0, 0);
}

function setZoom(value) {
  zoom = Math.min(4, Math.max(0.5, value));
  $("#reading").style.setProperty("--zoom", zoom);
  if ($("#viewer .highlight")) showMark();
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("button[data-action], button[data-zoom]");
  if (!target) return;
  const { confirm: question, zoom: factor, ...data } = target.dataset;
  if (factor) return setZoom(factor === "fit" ? 1 : zoom * factor);
  if (question && !confirm(question)) return;
  typed = null;
  revealViewer = data.action === "cite" || target.matches(".name");
  send(data);
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.action) return;
  event.preventDefault();
  const { file, ...fields } = Object.fromEntries(new FormData(form, event.submitter));
  if (form.matches(".composer")) {
    if ($("#live .working") || (typed?.text === form.text.value && Date.now() - typed.at < 1000)) return;
    typed = { text: form.text.value, at: Date.now() };
  }
  send({ ...form.dataset, ...fields, upload: file?.size ? await uploaded(file) : "" });
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".drop input")) addFiles([...target.files]).then(() => (target.value = ""));
  else if (target.matches("input[type=checkbox][data-action]")) send({ ...target.dataset, number: Number(target.checked) });
  else if (target.matches("select[data-action]")) send({ ...target.dataset, id: target.value });
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches(".composer textarea") && event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    event.target.form.requestSubmit();
  } else if (event.key === "Escape" && $("#live .working")) {
    $(".composer .halt").click();
  } else if (event.key === "/" && !event.target.matches("textarea, select, input:not([type=checkbox], [type=file])")) {
    event.preventDefault();
    $(".composer textarea").focus();
  }
});

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target.matches(".attack input")) return;
    event.preventDefault();
    $(".drop")?.classList.toggle("over", name === "dragover");
    if (name === "drop") addFiles([...event.dataTransfer.files]);
  });
}

// A redrawn panel loses the keyboard's place. Give it to the same control, or else to the question box.
let focused = null;
document.addEventListener("focusin", ({ target }) => (focused = { target, panel: target.closest(".block[id]") }));
document.addEventListener("pointerdown", () => (focused = null));
document.addEventListener("pointerup", () => (focused = null));

function restoreFocus() {
  if (!focused?.panel || focused.target.checkVisibility() || !["BODY", focused.target.tagName].includes(document.activeElement.tagName)) return;
  const name = (control) => `${control.tagName} ${control.dataset.action} ${control.ariaLabel ?? control.dataset.id}`;
  const controls = [...focused.panel.querySelectorAll(":is(button, input, select):enabled, [tabindex]")];
  const twin = controls.find((control) => name(control) === name(focused.target) && control.checkVisibility());
  const other = focused.panel.id === "viewer" ? $("#viewer .frame") : $(".composer textarea");
  (twin ?? (other?.checkVisibility() ? other : $("[role=tab][aria-selected=true]"))).focus({ preventScroll: true });
}

// Each panel carries a key that changes when it shows something new.
const seen = {};
const changed = (name, value) => value !== undefined && seen[name] !== (seen[name] = value);

// A turn goes on when the connection drops. The server redraws it every two seconds, so silence means a drop.
setInterval(() => {
  if (!$("#live .working") || !navigator.onLine || Date.now() - heard < 7000) return;
  heard = Date.now();
  send({ action: "rejoin" });
}, 1000);

// Gradio reloads the page when a lost connection comes back. What is in the question box outlasts that.
document.addEventListener("input", ({ target }) => target.matches(".composer textarea") && (sessionStorage.draft = target.value));
document.addEventListener("reset", () => sessionStorage.removeItem("draft"));

new MutationObserver((mutations) => {
  restoreFocus();
  // Once a box has been clicked, its attribute no longer moves its tick.
  for (const { target, attributeName } of mutations) {
    if (attributeName === "checked") target.checked = target.hasAttribute("checked");
  }
  if (changed("box", $(".composer textarea") ?? undefined)) $(".composer textarea").value ||= sessionStorage.draft ?? "";
  if (changed("live", $("#live .turn")?.dataset.key)) heard = Date.now();
  if (changed("receipt", $("#receipt [data-key]")?.dataset.key) && typed) {
    if ($(".composer textarea").value === typed.text) $(".composer").reset();
    typed = null;
  }
  if (changed("talk", `${$("#thread [data-key]")?.dataset.key} ${$("#live")?.textContent.length}`)) {
    const last = $("#live .turn") ?? $("#thread .turn:last-of-type");
    if (last) $("#scroller").scrollBy(0, last.getBoundingClientRect().top - $("#scroller").getBoundingClientRect().top - 12);
  }
  if (changed("page", $("#viewer .sheet")?.dataset.key)) {
    setTimeout(() => {
      showMark();
      if (revealViewer) $("#viewer").scrollIntoView({ block: "nearest", behavior: "smooth" });
      revealViewer = false;
    }, 60);
  }
  const link = $("#download a");
  if (changed("download", link?.dataset.key)) link.click();
}).observe(document.body, { childList: true, subtree: true, characterData: true, attributeFilter: ["data-key", "checked"] });
