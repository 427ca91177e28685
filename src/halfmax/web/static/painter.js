// The plate painter. Its state is {wells: {A1: {role, substrate, ...}}, units: {substrate: "uM"}}, as JSON in a field.
"use strict";

const MOLAR = { pM: 1e-12, nM: 1e-9, uM: 1e-6, mM: 1e-3, M: 1 };
const BY_MASS = { "ug/mL": 1e-3, "mg/mL": 1 };
const AMOUNTS = ["substrate", "inhibitor", "enzyme", "standard", "substrate b", "added product"];
const SHORT_ROLES = { blank: "blank", standard: "std", "high control": "high", "low control": "low", excluded: "✕" };
const LABEL_COLOURS = ["#9fd3f2", "#f3cf80", "#80cfb9", "#e6bcd3", "#f7f1a0", "#eaaf80", "#c5c9f0", "#cfd8b0"];
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const rowLetters = (row) => "A".repeat(Math.floor(row / 26)) + String.fromCharCode(65 + (row % 26));
const wellName = (row, column) => rowLetters(row) + (column + 1);
const prettyUnit = (unit = "") => unit.replace(/^u/, "µ");
const shortNumber = (value) => (value && (value < 1e-3 || value >= 1e5) ? value.toExponential(0) : `${Number(value.toPrecision(value < 1 ? 2 : 3))}`);

function placeOf(well) {
  const [, letters, number] = well.match(/^([A-Z]+)(\d+)$/);
  return [26 * (letters.length - 1) + letters.at(-1).charCodeAt(0) - 65, number - 1];
}

function made(tag, properties = {}, attributes = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// 1,000 could be one or a thousand, so it is no number here.
function typedNumber(text) {
  return !text.trim() || /^[1-9]\d{0,2},\d{3}$/.test(text.trim()) ? NaN : Number(text.replace(",", "."));
}

function parsedState(text) {
  try {
    const { wells = {}, units = {} } = JSON.parse(text);
    return { wells, units };
  } catch {
    return { wells: {}, units: {} };
  }
}

function sketchOf(heights) {
  const [picture, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  picture.setAttribute("viewBox", "0 0 100 100");
  line.setAttribute("points", heights.map((height, index) => `${(100 * index) / (heights.length - 1)},${100 - height}`).join(" "));
  picture.append(line);
  return picture;
}

class Painter {
  constructor(root) {
    this.root = root;
    this.part = (name) => root.querySelector(`[data-part=${name}]`);
    this.sketches = JSON.parse(root.dataset.sketches);
    this.state = parsedState(this.part("state").value);
    this.history = [];
    this.selected = new Set();
    this.anchor = this.cursor = [0, 0];
    this.listen();
    this.build();
  }

  listen() {
    const plate = this.part("plate");
    const placeAt = (event) => {
      const cell = document.elementFromPoint(event.clientX, event.clientY)?.closest("[data-row]");
      return cell && plate.contains(cell) ? [Number(cell.dataset.row), Number(cell.dataset.column)] : null;
    };
    plate.addEventListener("pointerdown", (event) => {
      const place = placeAt(event);
      if (!place || event.button) return;
      plate.setPointerCapture(event.pointerId);
      this.begin(place, event.shiftKey, event.ctrlKey || event.metaKey || this.isAdding);
    });
    plate.addEventListener("pointermove", (event) => {
      const place = plate.hasPointerCapture(event.pointerId) && placeAt(event);
      // A drag that began on a well and strays onto the edge doesn't mean whole rows.
      if (place) this.extend(place.map((index, axis) => (this.anchor[axis] < 0 ? -1 : Math.max(index, 0))));
    });
    plate.addEventListener("keydown", (event) => this.press(event));
    this.root.addEventListener("click", ({ target }) => target.dataset.act && this[target.dataset.act](target));
    this.part("size").addEventListener("change", () => this.build());
    this.part("shown").addEventListener("change", () => this.draw());
    for (const [name, act] of [["top", "fill"], ["factor", "fill"], ["kind", "label"], ["label", "label"]]) {
      this.part(name).addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault();
        this[act]();
      });
    }
  }

  press(event) {
    const isCommand = event.ctrlKey || event.metaKey, step = ARROWS[event.key];
    if (step) {
      const place = this.cursor.map((index, axis) => Math.min(Math.max(index + step[axis], -1), [this.rows, this.columns][axis] - 1));
      if (event.shiftKey) this.extend(place);
      else if (isCommand || this.isAdding) this.cursor = place;
      else this.begin(place, false, false);
    } else if (event.key === " ") this.begin(this.cursor, false, true);
    else if (event.key === "Delete" || event.key === "Backspace") this.empty();
    else if (isCommand && event.key === "a") this.begin([-1, -1], false, false);
    else if (isCommand && event.key === "z") this.undo();
    else return;
    event.preventDefault();
    this.drawSelection();
    this.part("plate").querySelector("[tabindex='0']").focus();
  }

  begin(place, isExtending, isAdding) {
    if (!isExtending) {
      this.anchor = place;
      this.before = new Set(isAdding ? this.selected : []);
      this.isRemoving = isAdding && this.between(place, place).every((well) => this.selected.has(well));
    }
    this.extend(place);
  }

  extend(place) {
    this.cursor = place;
    this.selected = new Set(this.before);
    for (const well of this.between(this.anchor, place)) this.selected[this.isRemoving ? "delete" : "add"](well);
    this.drawSelection();
  }

  // The edge is row or column -1, and stands for all of them.
  between(one, other) {
    const [rows, columns] = [this.rows, this.columns].map((count, axis) => {
      const [low, high] = [Math.min(one[axis], other[axis]), Math.max(one[axis], other[axis])];
      return [...Array(count).keys()].filter((index) => low < 0 || (low <= index && index <= high));
    });
    return rows.flatMap((row) => columns.map((column) => wellName(row, column)));
  }

  change(edit) {
    const before = JSON.stringify(this.state);
    edit(this.state);
    if (JSON.stringify(this.state) !== before) this.history.push(before);
    this.store();
  }

  store() {
    const field = this.part("state");
    field.value = Object.keys(this.state.wells).length ? JSON.stringify(this.state) : "";
    for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, { bubbles: true }));
    this.draw();
  }

  eachSelected(edit) {
    this.change(({ wells }) => this.selected.forEach((well) => edit((wells[well] ??= { role: "sample" }), well)));
  }

  fill() {
    const [what, unit, direction] = ["what", "unit", "direction"].map((name) => this.part(name).value);
    const top = typedNumber(this.part("top").value), factor = direction === "none" ? 1 : typedNumber(this.part("factor").value);
    // A layout has one unit for each thing, so later amounts are converted to that of the first.
    const isKept = Object.entries(this.state.wells).some(([well, held]) => held[what] && !this.selected.has(well));
    const kept = isKept ? this.state.units[what] : unit;
    const scale = kept === unit ? 1 : MOLAR[unit] / MOLAR[kept] || BY_MASS[unit] / BY_MASS[kept];
    const problem = !(top >= 0 && top < Infinity) ? "Give the top concentration as a number, such as 200 or 0.5."
      : !(factor >= 1 && factor < Infinity) ? "Give a factor from 1 up: 2 halves the concentration at each step."
      : !scale ? `Other wells have their ${what} in ${prettyUnit(kept) || "no unit"}. Use that, or fill them too.` : "";
    this.part("fill-error").textContent = problem;
    if (problem) return;
    const axis = ["down", "up"].includes(direction) ? 0 : 1, sign = ["left", "up"].includes(direction) ? -1 : 1;
    const steps = [...new Set([...this.selected].map((well) => placeOf(well)[axis]))].sort((a, b) => sign * (a - b));
    this.eachSelected((held, well) => {
      held[what] = Number(((top * scale) / factor ** steps.indexOf(placeOf(well)[axis])).toPrecision(6));
      this.state.units[what] = kept;
      if (what === "standard") this.setRole(held, "standard");
    });
    if (what !== "standard") this.part("shown").value = what;
    this.draw();
  }

  setRole(held, role) {
    held.role = role;
    if (role === "standard" && "standard" in held) delete held.substrate;
    if (role !== "standard" && role !== "excluded") delete held.standard;
  }

  mark(button) {
    this.eachSelected((held) => this.setRole(held, button.dataset.role));
    if (button.dataset.role !== "standard") return;
    this.part("what").value = "standard";
    this.part("top").focus();
  }

  label() {
    const kind = this.part("kind").value.trim().toLowerCase(), name = this.part("label").value.trim();
    const isFree = /^\p{L}/u.test(kind) && !(kind in {}) && ![...AMOUNTS, "role", "well"].includes(kind);
    this.part("label-error").textContent = isFree ? "" : "Give the label a kind of its own, such as variant or compound.";
    if (!isFree) return;
    this.eachSelected((held) => (name ? (held[kind] = name) : delete held[kind]));
    this.part("shown").value = kind;
    this.draw();
  }

  empty() {
    this.change(({ wells }) => this.selected.forEach((well) => delete wells[well]));
  }

  earlier() {
    this.change((state) => Object.assign(state, parsedState(this.root.dataset.earlier)));
    this.build();
  }

  undo() {
    if (!this.history.length) return;
    this.state = JSON.parse(this.history.pop());
    this.store();
  }

  adding(button) {
    button.setAttribute("aria-pressed", (this.isAdding = !this.isAdding));
  }

  build() {
    const places = Object.keys({ ...this.sketches, ...this.state.wells }).map(placeOf), size = this.part("size");
    for (const option of size.options) option.disabled = places.some(([row, column]) => column >= option.value || row >= (option.value * 2) / 3);
    if (size.selectedOptions[0].disabled) size.value = [...size.options].find((option) => !option.disabled).value;
    this.columns = Number(size.value);
    this.rows = (this.columns * 2) / 3;
    const plate = this.part("plate"), hasReadings = Object.keys(this.sketches).length > 0;
    plate.style.setProperty("--columns", this.columns);
    plate.classList.toggle("dense", this.columns > 12);
    plate.replaceChildren();
    this.cells = new Map();
    for (let row = -1; row < this.rows; row++) {
      const line = plate.appendChild(made("div", {}, { role: "row" }));
      for (let column = -1; column < this.columns; column++) {
        const cell = line.appendChild(made("div", {}, { "data-row": row, "data-column": column }));
        if (row < 0 || column < 0) {
          Object.assign(cell, { className: "edge", role: row < 0 ? "columnheader" : "rowheader" });
          cell.textContent = row >= 0 ? rowLetters(row) : column >= 0 ? column + 1 : "all";
          continue;
        }
        const well = wellName(row, column), sketch = this.sketches[well];
        Object.assign(cell, { className: hasReadings && !sketch ? "well unread" : "well", role: "gridcell" });
        cell.dataset.well = well;
        cell.append(made("span"), ...(sketch ? [sketchOf(sketch)] : []));
        this.cells.set(well, cell);
      }
    }
    this.selected = new Set();
    this.anchor = this.cursor = [0, 0];
    this.draw();
  }

  described(well) {
    const held = Object.entries(this.state.wells[well] ?? {}).filter(([name, value]) => name !== "role" || value !== "sample");
    const parts = held.map(([name, value]) => (name === "role" ? value : `${name} ${value} ${prettyUnit(this.state.units[name])}`.trim()));
    return `${well}: ${parts.join(", ") || (this.state.wells[well] ? "sample" : "empty")}`;
  }

  // Smaller wells have room for about four characters. The tooltip has the whole number.
  fitting(value) {
    return this.columns > 12 ? shortNumber(Number(value.toPrecision(value < 0.01 ? 1 : 2))).replace(/^0\./, ".") : shortNumber(value);
  }

  draw() {
    const wells = Object.values(this.state.wells), menu = this.part("shown"), wanted = menu.value;
    const names = [...new Set(wells.flatMap(Object.keys))].filter((name) => name !== "role" && name !== "standard");
    menu.replaceChildren(...names.map((name) => new Option(`colour by ${name}`, name, false, name === wanted)));
    menu.hidden = !names.length;
    const shown = menu.value, isAmount = AMOUNTS.includes(shown), roleOf = (held) => held.role ?? "sample";
    const levels = [...new Set(wells.filter((held) => roleOf(held) === "sample" && shown in held).map((held) => held[shown]))];
    if (isAmount) levels.sort((a, b) => a - b);
    const depth = (level) => (levels.length > 1 ? levels.indexOf(level) / (levels.length - 1) : 0.3);
    const colour = (level) => (isAmount ? `hsl(203 68% ${94 - 66 * depth(level) ** 1.5}%)` : LABEL_COLOURS[levels.indexOf(level) % LABEL_COLOURS.length]);
    for (const [well, cell] of this.cells) {
      const held = this.state.wells[well], role = held ? roleOf(held) : "";
      const value = role === "standard" ? held.standard ?? held.substrate : role === "sample" ? held[shown] : undefined;
      const isColoured = role === "sample" && value !== undefined;
      cell.dataset.role = role;
      cell.style.setProperty("--fill", isColoured ? colour(value) : "");
      cell.classList.toggle("dark", isColoured && isAmount && depth(value) > 0.8);
      const text = typeof value === "number" ? this.fitting(value) : value?.slice(0, 5) ?? SHORT_ROLES[role] ?? "";
      cell.firstChild.textContent = this.columns > 24 && text ? " " : text;
      cell.title = cell.ariaLabel = this.described(well);
    }
    const entry = (text, fill, className = "") => {
      const span = made("span", { textContent: text, className });
      span.style.setProperty("--fill", fill);
      return span;
    };
    const ends = [...new Set([levels[0], levels.at(-1)])];
    const scale = !levels.length ? [] : !isAmount ? levels.slice(0, 16).map((level) => entry(level, colour(level))) : [entry(
      `${shown} ${ends.map(shortNumber).join(" to ")} ${prettyUnit(this.state.units[shown])}`,
      `linear-gradient(90deg, ${colour(ends[0])}, ${colour(ends.at(-1))})`, "scale",
    )];
    const roles = Object.keys(SHORT_ROLES).filter((role) => wells.some((held) => held.role === role));
    const unitOf = (role) => (role === "standard" && this.state.units.standard ? ` (${prettyUnit(this.state.units.standard)})` : "");
    this.part("key").replaceChildren(...scale, ...roles.map((role) => made("span", { textContent: role + unitOf(role) }, { "data-role": role })));
    this.root.querySelector("[data-act=undo]").disabled = !this.history.length;
    this.drawSelection();
  }

  drawSelection() {
    for (const [well, cell] of this.cells) cell.ariaSelected = this.selected.has(well);
    for (const cell of this.part("plate").querySelectorAll("[data-row]")) {
      cell.tabIndex = Number(cell.dataset.row) === this.cursor[0] && Number(cell.dataset.column) === this.cursor[1] ? 0 : -1;
    }
    const count = this.selected.size;
    this.part("selection").textContent = count === 1 ? this.described([...this.selected][0]) : count ? `${count} wells selected` : "Select some wells first";
    for (const button of this.part("tools").querySelectorAll("button")) button.disabled = !count;
  }
}

document.querySelectorAll(".painter").forEach((root) => new Painter(root));
