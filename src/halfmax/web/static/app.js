// Saving drafts as they are typed, dropping files, and following work. Pages come from the server, already escaped.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

async function fetched(address, options) {
  const response = await fetch(address, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function showErrors() {
  for (const error of all(".error:not(:empty)")) error.closest("details")?.setAttribute("open", "");
  return document.querySelector(".error:not(:empty)");
}

// A part that holds inputs names what it depends on, and stays while that is the same.
function renewParts(page) {
  for (const part of all("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || part.closest("#prior-rows")) continue;
    const isSame = part.dataset.live ? part.dataset.live === fresh.dataset.live : part.innerHTML === fresh.innerHTML;
    if (!isSame) part.replaceWith(fresh);
  }
  showErrors();
}

function keepDraft(form) {
  let timer, isDirty = false, isLeaving = false, latest = Promise.resolve(), renewals = 0;
  const say = (text, failed = false) => Object.assign(byId("saved"), { textContent: text }).classList.toggle("failed", failed);

  function save(keepalive = false) {
    clearTimeout(timer);
    if (!isDirty || isLeaving) return latest;
    isDirty = false;
    const body = new FormData(form);
    for (const input of all("[type=file]", form)) body.delete(input.name);
    body.set("do", "save");
    const send = () => fetched(form.action, { method: "POST", body, keepalive }).then(
      async (response) => { form.dataset.draft = await response.text(); say("Saved"); },
      () => { isDirty = true; say("Not saved: is halfmax still running?", true); },
    );
    return (latest = keepalive ? send() : latest.then(send));
  }

  async function renew(changed) {
    const mine = ++renewals;
    await save();
    if (isLeaving) return;
    if (/^(model|formula|errors|p0|offset|enzyme|by|share)/.test(changed.name)) listPriors();
    const text = await fetched(location.href).then((response) => response.text(), () => "");
    if (text && mine === renewals && !isLeaving) renewParts(new DOMParser().parseFromString(text, "text/html"));
  }

  // A page sends all its fields, so one that is out of date would undo what was typed in another tab.
  async function catchUp() {
    await latest;
    const known = form.dataset.draft, saving = latest;
    const stored = await fetched(form.dataset.version).then((response) => response.json(), () => known);
    if (stored !== known && saving === latest && !isDirty && !isLeaving) location.reload();
  }

  addEventListener("focus", catchUp);
  addEventListener("blur", () => save());
  form.addEventListener("input", ({ target }) => {
    if (!target.name || target.type === "file") return;
    isDirty = true;
    say("");
    clearTimeout(timer);
    timer = setTimeout(save, 400);
  });
  form.addEventListener("change", ({ target }) => {
    // The click that ends the typing may be on a button, which must stay in its place until it is released.
    if (target.name && target.type !== "file") pause(250).then(() => renew(target));
  });
  form.addEventListener("submit", () => { isLeaving = true; });
  addEventListener("pagehide", () => save(true));
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]:not([target])");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    await save();
    location.href = link.href;
  });
}

async function listPriors() {
  const rows = byId("prior-rows");
  if (!rows || !byId("priors").open) return;
  const text = await fetched(rows.dataset.source).then((response) => response.text(), () => "");
  if (!text) return;
  // Someone may have typed while the list was on its way.
  const typed = all("input", rows), focused = document.activeElement.id;
  rows.innerHTML = text;
  for (const old of typed) if (byId(old.id)) byId(old.id).value = old.value;
  if (typed.some((old) => old.id === focused)) byId(focused)?.focus();
}

function sendFile(input) {
  const { mostBytes, tooLarge } = document.body.dataset;
  if (!input.files.length) return;
  if (input.files[0].size <= Number(mostBytes)) return input.form.requestSubmit();
  input.value = "";
  (byId(`error-${input.name}`) ?? byId(`error-${input.name.replace(/_file$/, "")}`)).textContent = tooLarge;
  showErrors().scrollIntoView({ block: "nearest" });
}

function takeDrops(form) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.add("dropping");
  });
  document.addEventListener("dragleave", () => form.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.remove("dropping");
    const input = form.elements[form.dataset.drop], first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    input.files = first.files;
    sendFile(input);
  });
}

// As in a spreadsheet, Enter goes down and a pasted column fills the wells below.
function typeDownwards(inputs) {
  inputs.forEach((input, index) => {
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      inputs[index + 1]?.focus();
    });
    input.addEventListener("paste", (event) => {
      const lines = event.clipboardData.getData("text").replace(/\r?\n$/, "").split(/\r?\n/);
      if (lines.length < 2) return;
      event.preventDefault();
      const fits = lines.length <= inputs.length - index && !lines.some((line) => line.includes("\t"));
      byId("error-round").textContent = fits ? "" : "Paste one column, with no more readings than there are wells. A whole table goes in the box below.";
      if (fits) lines.forEach((line, offset) => { inputs[index + offset].value = line.trim(); });
      input.dispatchEvent(new Event("input", { bubbles: true }));
    });
  });
}

async function follow(panel) {
  const bar = panel.querySelector("progress"), answer = byId("answer");
  for (let turn = 0; ; turn++) {
    const state = await fetched(panel.dataset.source).then((response) => response.json(), () => null);
    if (state?.done) return location.reload();
    const stage = state?.stage ?? "halfmax doesn't answer. If it was stopped, start it again: your draft is saved.";
    byId("stage").textContent = stage[0].toUpperCase() + stage.slice(1);
    if (state?.share > 0) bar.value = state.share; else bar.removeAttribute("value");
    if (state?.answer && answer.hidden) {
      answer.innerHTML = state.answer;
      answer.hidden = false;
      panel.querySelector("h1").textContent = "Writing the report";
      panel.querySelector(".quiet").hidden = true;
    }
    await pause(state ? Math.min(60 + 4 * turn, 400) : 2000);
  }
}

function growWithContent(frame) {
  const fit = () => {
    const page = frame.contentDocument?.documentElement;
    if (!page) return;
    new ResizeObserver(() => { frame.style.height = `${Math.ceil(page.getBoundingClientRect().height) + 4}px`; }).observe(page);
  };
  frame.addEventListener("load", fit);
  fit();
}

all("form[data-draft]").forEach(keepDraft);
all("form[data-drop]").forEach(takeDrops);
all("[data-submit]").forEach((input) => input.addEventListener("change", () => sendFile(input)));
all("[data-confirm]").forEach((button) => button.addEventListener("click", (event) => confirm(button.dataset.confirm) || event.preventDefault()));
all("#working").forEach(follow);
all("iframe.report").forEach(growWithContent);
typeDownwards(all("[data-reading]"));
byId("priors")?.addEventListener("toggle", listPriors);
listPriors();
showErrors()?.scrollIntoView({ block: "nearest" });
