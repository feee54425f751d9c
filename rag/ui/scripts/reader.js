// The reader: a document's pages in one scroll, each fetched as it comes near, with text over its picture.
const reader = { doc: null, contents: null, places: [], current: 0, zoom: 1, request: 0, watcher: null };
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "100px sans-serif";

const frame = () => $("#viewer .frame");
const sheetOf = (page) => frame().children[page - 1];
const sizeOf = (page) => reader.contents.sizes[page - 1].map((side, index) => side || [595, 842][index]);

function placed([left, top, right, bottom], page, margin = 0) {
  const [width, height] = sizeOf(page);
  const percent = (length, side) => `${(100 * length) / side}%`;
  return {
    left: percent(left - margin, width),
    top: percent(top - margin, height),
    width: percent(right - left + 2 * margin, width),
    height: percent(bottom - top + 2 * margin, height),
  };
}

function closeDocument(message = "The page that an answer cites opens here.") {
  reader.watcher?.disconnect();
  Object.assign(reader, { doc: null, contents: null });
  $("#viewer .reader").classList.remove("open");
  $("#viewer .caption").textContent = "";
  $("#viewer .outline").replaceChildren();
  frame().replaceChildren(make("p", { className: "empty", textContent: message }));
}

// Resolves to false if it failed, or if something else has been asked for meanwhile.
async function openDocument(doc) {
  const request = ++reader.request;
  if (doc === reader.doc) return true;
  const contents = await call("read", { action: "contents", id: doc });
  if (request !== reader.request) return false;
  closeDocument(contents?.error ?? OFFLINE);
  if (!contents?.sizes) return false;
  Object.assign(reader, { doc, contents });
  $("#viewer .reader").classList.add("open");
  $("#viewer .caption").textContent = contents.name;
  $("#viewer [data-action=export_pdf]").dataset.id = doc;
  $("#viewer .turner input").max = contents.sizes.length;
  $("#viewer [data-do=outline]").disabled = !contents.headings.length;
  $("#viewer .outline").hidden = true;
  for (const { text, depth, page, top } of contents.headings) {
    const style = { paddingLeft: `${12 + 14 * Math.min(depth, 4)}px` };
    const parts = [make("span", { textContent: text }), make("small", { textContent: page })];
    $("#viewer .outline").append(make("button", { style, dataset: { do: "heading", page, top } }, ...parts));
  }
  reader.watcher = new IntersectionObserver((entries) => entries.forEach(cameOrWent), { root: frame(), rootMargin: "80% 0px" });
  frame().replaceChildren();
  contents.sizes.forEach((_, index) => {
    const style = { aspectRatio: sizeOf(index + 1).join(" / ") };
    reader.watcher.observe(frame().appendChild(make("div", { className: "sheet", style, dataset: { page: index + 1 } })));
  });
  frame().scrollTo(0, 0);
  showPageNumber();
  return true;
}

async function cameOrWent({ target: sheet, isIntersecting }) {
  const [doc, page] = [reader.doc, Number(sheet.dataset.page)];
  const wish = (sheet.wish = isIntersecting && {});
  if (!wish) return sheet.querySelector(".print")?.remove();
  await pause(80); // a page that is only scrolled past is not fetched
  if (sheet.wish !== wish || !sheet.isConnected) return;
  const reply = await call("read", { action: "sheet", id: doc, number: page });
  if (sheet.wish !== wish || !sheet.isConnected) return;
  sheet.querySelector(".print")?.remove();
  const problem = [make("p", { className: "empty", textContent: reply?.error ?? OFFLINE })];
  sheet.prepend(make("div", { className: "print" }, ...(reply?.image ? printed(reply, doc, page) : problem)));
}

function printed({ image, lines, figures }, doc, page) {
  const [width] = sizeOf(page);
  const text = lines.map(([words, box]) => {
    const [across, down] = [box[2] - box[0], box[3] - box[1]];
    const size = Math.min(across, down);
    const stretch = Math.max(across, down) / ((ruler.measureText(words.trimEnd()).width * size) / 100 || 1);
    const isUpright = across >= down || words.length < 4;
    const { left, top } = placed(isUpright ? box : [box[0], box[3], box[2], box[3]], page);
    const transform = `${isUpright ? "" : "rotate(-90deg) "}scaleX(${stretch})`;
    return make("span", { textContent: words, style: { left, top, transform, fontSize: `${(100 * size) / width}cqw` } });
  });
  const tools = figures.map(({ number, box, name }) =>
    make(
      "div",
      { className: "figure-tools", style: placed(box, page) },
      make("button", { className: "quiet", textContent: "Ask about it", dataset: { do: "askFigure", name, page } }),
      make("button", { className: "quiet", textContent: "Find similar", dataset: { action: "similar_to_figure", id: doc, number } }),
    ),
  );
  const picture = make("img", { src: image, alt: `Page ${page} of ${reader.contents.name}`, draggable: false });
  return [picture, make("div", { className: "words" }, ...text), ...tools];
}

function scrollToPoint(page, top = 0, share = 0) {
  const sheet = sheetOf(page);
  const down = (sheet.offsetHeight * top) / sizeOf(page)[1];
  frame().scrollTop = sheet.offsetTop + down - share * frame().clientHeight - 10;
  showPageNumber(page);
}

function pageInView() {
  const line = frame().scrollTop + frame().clientHeight / 3;
  return Math.max(1, [...frame().children].findLastIndex((sheet) => sheet.offsetTop <= line) + 1);
}

// A page that was turned to keeps its number until the reader is scrolled again, though a short one may not be on top.
function showPageNumber(turnedTo) {
  if (!reader.contents || (!turnedTo && reader.turnedAt === frame().scrollTop)) return;
  reader.turnedAt = turnedTo ? frame().scrollTop : null;
  const page = turnedTo ?? pageInView();
  const label = reader.contents.labels[page - 1];
  $("#viewer .turner input").value = page;
  $("#viewer .of").textContent = `/ ${reader.contents.sizes.length}${label && label !== String(page) ? ` (${label})` : ""}`;
}

async function markPlaces(places, current = 0, nothing = "") {
  Object.assign(reader, { places, current });
  const place = places[current];
  if (place && !(await openDocument(place.doc))) return;
  $$("#viewer .highlight").forEach((mark) => mark.remove());
  places.forEach(({ doc, page, boxes, frame: whole }, index) => {
    if (doc !== reader.doc) return;
    const className = `highlight ${boxes.length ? "" : "whole"} ${index === current ? "current" : ""}`;
    for (const box of boxes.length ? boxes : [whole]) sheetOf(page).append(make("span", { className, style: placed(box, page, 1.5) }));
  });
  $("#viewer .places").hidden = places.length < 2 && !nothing;
  $("#viewer .places span").textContent = place ? `${current + 1} of ${places.length}` : nothing;
  showCurrentPlace();
}

function showCurrentPlace() {
  const place = reader.places[reader.current];
  if (place?.doc !== reader.doc || !place) return;
  const [left, top] = place.boxes[0] ?? place.frame;
  scrollToPoint(place.page, top, 0.3);
  frame().scrollLeft = (sheetOf(place.page).offsetWidth * left) / sizeOf(place.page)[0] - 24;
}

function stepThroughPlaces(step) {
  const count = reader.places.length;
  if (count) markPlaces(reader.places, (reader.current + step + count) % count);
}

async function showInReader({ places, current, reveal, open, otherwise }) {
  if (reveal) bringForward("reader");
  if (places) return markPlaces(places, current);
  const doc = open ?? reader.doc ?? otherwise[0];
  if (doc && (await openDocument(doc))) markPlaces([]);
}

async function findInDocument(text) {
  if (text === reader.sought?.text && reader.places === reader.sought.places) return stepThroughPlaces(1);
  const places = (await call("read", { action: "find", id: reader.doc, text }))?.places ?? [];
  const page = pageInView();
  reader.sought = { text, places };
  markPlaces(places, Math.max(0, places.findIndex((place) => place.page >= page)), text.trim() && "No match");
}

// Keeps the same point of the document at the top while `change` alters the pages' size.
function keepingPlace(change) {
  const [page, before] = [pageInView(), reader.contents && frame().scrollTop];
  const share = reader.contents && (before - sheetOf(page).offsetTop) / (sheetOf(page).offsetHeight || 1);
  change();
  if (reader.contents) frame().scrollTop = sheetOf(page).offsetTop + share * sheetOf(page).offsetHeight;
}

function setZoom(value) {
  const box = $("#viewer .highlight.current")?.getBoundingClientRect();
  const wasInView = box && box.bottom > frame().getBoundingClientRect().top && box.top < innerHeight;
  reader.zoom = Math.min(4, Math.max(0.5, value));
  keepingPlace(() => frame().style.setProperty("--zoom", reader.zoom));
  if (wasInView) showCurrentPlace();
}

function setReaderWidth(pixels) {
  const width = `${Math.round(Math.min(innerWidth - 660, Math.max(340, pixels)))}px`;
  keepingPlace(() => document.body.style.setProperty("--reader", width));
}

function askAbout(thing, page) {
  if (!ticked().includes(reader.doc)) send({ action: "tick", id: reader.doc, number: 1 });
  putInComposer(`Explain ${thing} on page ${page} of ${reader.contents.name}`).setSelectionRange(0, "Explain".length);
}

const READER_BUTTONS = {
  open: ({ id }) => showInReader({ open: id, reveal: true }),
  page: ({ step }) => {
    const page = Number($("#viewer .turner input").value) + Number(step);
    if (sheetOf(page)) scrollToPoint(page);
  },
  zoom: ({ factor }) => setZoom(factor === "fit" ? 1 : reader.zoom * factor),
  place: ({ step }) => stepThroughPlaces(Number(step)),
  outline: () => ($("#viewer .outline").hidden = !$("#viewer .outline").hidden),
  heading: ({ page, top }) => {
    $("#viewer .outline").hidden = true;
    scrollToPoint(Number(page), Number(top) - 40);
  },
  askFigure: ({ name, page }) => askAbout(name, page),
  askSelection: ({ text, page }) => {
    getSelection().removeAllRanges();
    askAbout(`"${text}"`, page);
  },
};

document.addEventListener("scroll", ({ target }) => target === frame() && showPageNumber(), true);

document.addEventListener("selectionchange", () => {
  const [selection, button] = [getSelection(), $("#viewer .ask-selection")];
  const sheet = selection.anchorNode?.parentElement?.closest("#viewer .sheet");
  const text = selection.toString().replace(/[\s"“”?]+/g, " ").trim();
  if (button) button.hidden = !sheet || !text;
  if (sheet) Object.assign(button.dataset, { page: sheet.dataset.page, text: text.length > 300 ? text.slice(0, text.lastIndexOf(" ", 300)) : text });
});

document.addEventListener("pointerdown", (event) => {
  if (event.target.closest(".ask-selection")) event.preventDefault(); // or the selection would be gone before the click
  if (!event.target.matches("#viewer .grip")) return;
  event.preventDefault();
  event.target.setPointerCapture(event.pointerId);
  event.target.onpointermove = ({ buttons, clientX }) => buttons && setReaderWidth(innerWidth - clientX);
});
