// Lets every table sort and filter, and folds a long one.
"use strict";

// Text goes in as text, never as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function enliven(table) {
  const FOLDED_ROWS = 15;
  const original = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  const more = element("button", { className: "more" });
  let isFolded = true;

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/);
    let matches = 0;
    for (const row of table.tBodies[0].rows) {
      const text = Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
      const isMatch = words.every((word) => text.includes(word));
      row.hidden = !isMatch || (++matches > FOLDED_ROWS && isFolded);
    }
    more.hidden = matches <= FOLDED_ROWS;
    more.textContent = isFolded ? `Show all ${matches} rows` : "Show fewer rows";
  }

  // A third click restores the first order. What is not known comes last either way.
  function sortBy(heading) {
    const isNumber = heading.classList.contains("number");
    const orders = isNumber ? ["descending", "ascending"] : ["ascending", "descending"];
    const order = orders[orders.indexOf(heading.ariaSort) + 1] ?? null;
    for (const each of headings) each.ariaSort = each === heading ? order : null;
    const sign = order === "ascending" ? 1 : -1;
    const collator = new Intl.Collator("en", { numeric: true });
    const compare = (a, b) => {
      const [x, y] = [a, b].map((row) => row.cells[heading.cellIndex]);
      const [p, q] = [x.dataset.value, y.dataset.value];
      if (p && q) return sign * (p - q);
      return !p - !q || sign * collator.compare(x.textContent, y.textContent);
    };
    table.tBodies[0].append(...(order ? [...original].sort(compare) : original));
    show();
  }

  for (const heading of headings) {
    heading.replaceChildren(element("button", {}, heading.textContent));
    heading.onclick = () => sortBy(heading);
  }
  filter.oninput = show;
  more.onclick = () => {
    isFolded = !isFolded;
    show();
  };
  if (original.length > 1) table.parentElement.before(filter);
  table.parentElement.after(more);
  show();
}

document.querySelectorAll("table").forEach(enliven);
