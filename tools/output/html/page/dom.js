// Builds elements. All text enters the page through `element`, and so stays text.
/* exported element, byId, fill, button, table, swatch, meter, copyable, prose */
"use strict";

// element("td.number", "text", node, ...). Children that are null or false are left out.
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

function byId(id) {
  return document.getElementById(id);
}

// A section with nothing to show is hidden.
function fill(id, children) {
  const shown = children.filter(Boolean);
  byId(id).hidden = !shown.length;
  byId(id)
    .querySelector(".body")
    .replaceChildren(...shown);
}

function button(kind, action, ...children) {
  const made = element(kind, ...children);
  made.addEventListener("click", action);
  return made;
}

// A heading that starts with "#" is that of a column of numbers. A narrow screen shows no heading
// row, so each cell carries its own heading.
function table(headings, rows) {
  const titles = headings.map((text) => text.replace("#", ""));
  const row = (tag, cells) =>
    element(
      "tr",
      cells.map((content, i) => {
        const cell = element(headings[i].startsWith("#") ? `${tag}.number` : tag, content);
        cell.dataset.heading = titles[i];
        return cell;
      }),
    );
  return element(
    "table",
    element("thead", row("th", titles)),
    element(
      "tbody",
      rows.map((cells) => row("td", cells)),
    ),
  );
}

function swatch(colour) {
  const made = element("span.swatch");
  made.style.background = colour;
  return made;
}

function meter(share) {
  const level = element("div");
  level.style.width = `${100 * Math.min(1, share)}%`;
  return element("div.meter", level);
}

// navigator.clipboard is missing where the page is served over plain HTTP; execCommand is not.
function copyable(text, punctuation = "") {
  const code = element("code", text);
  const copy = button(
    "button.copy",
    () => {
      getSelection().selectAllChildren(code);
      copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    },
    "Copy",
  );
  copy.setAttribute("aria-label", `Copy ${text}`);
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  return element("span", code, element("span.word", copy, punctuation));
}

// What is to be typed stands in backticks. A command that was cut short has no closing one.
function prose(
  text,
  codeOf = (code, punctuation) => element("span", element("code", code), punctuation),
) {
  const parts = (text || "").split(/`([^`]*)`([.,;:)]*)/);
  return parts.map((part, i) => (i % 3 === 1 ? codeOf(part, parts[i + 1]) : i % 3 === 0 && part));
}
