// The page's link to the server: it sends clicks, and fetches what has been drawn for as long as anything is under way.
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const OFFLINE = "The server cannot be reached. Nothing was lost: try again in a moment.";

let secret = null; // a promise of the secret by which the server knows this page
let lastSent = Promise.resolve();
let fetching = false;
let fetchAgain = false;

function openPage() {
  const old = $(".masthead").dataset.page;
  trigger("open_page");
  secret = (async () => {
    for (let waited = 0; waited < 30000; waited += 25) {
      const { page, problem } = $(".masthead").dataset;
      if (problem) return alertWith(problem, false);
      if (page !== old) return page;
      await pause(25);
    }
  })();
}

// Gives nothing if the server could not be reached.
async function call(name, data, mayReopen = true) {
  const used = secret;
  const reply = await server[name]({ ...data, page: (await used) ?? "" }).catch(() => null);
  if (!reply) {
    const config = await fetch("config").catch(() => null);
    if (config?.status === 401) location.reload(); // signed out; this leads to the login page
    return null;
  }
  if (!reply.forgotten) return reply;
  if (!mayReopen || $(".masthead").dataset.problem) return null;
  if (secret === used) {
    openPage();
    await call("act", { action: "rejoin" }, false);
  }
  return call(name, data, false);
}

// Resolves to whether the server took it. Clicks arrive in the order in which they were made.
function send(data) {
  const click = { docs: ticked().join(" "), ...data };
  return (lastSent = lastSent.then(async () => {
    const reply = await call("act", click);
    if (!reply || reply.error) {
      if (!$(".masthead").dataset.problem) alertWith(reply?.error ?? OFFLINE);
      return false;
    }
    fetchUpdates();
    return true;
  }));
}

async function fetchUpdates() {
  fetchAgain = true;
  if (fetching) return;
  fetching = true;
  while (fetchAgain) {
    fetchAgain = false;
    const updates = await call("updates", {});
    if (updates) {
      fetchAgain ||= updates.more;
      await apply(updates);
    } else {
      // What was in that reply is lost, so everything is drawn again once the server answers.
      do await pause(1500);
      while (!(await call("act", { action: "rejoin" })));
      fetchAgain = true;
    }
  }
  fetching = false;
}

async function setPanel(name, html) {
  while (!window.panels?.[name]) await new Promise((resolve) => addEventListener("panel", resolve, { once: true }));
  window.panels[name].value = html;
}

// Gradio stores equal files of one name once. A random name keeps each visitor's upload their own.
async function uploaded(file) {
  if (file.size > Number($(".drop").dataset.limit)) return "";
  const name = `${crypto.getRandomValues(new Uint32Array(2)).join("-")}.pdf`;
  return (await upload(new File([file], name)).catch(() => null))?.path ?? "";
}

function make(tag, properties = {}, ...children) {
  const { dataset, style, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.assign(made.dataset, dataset);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}
