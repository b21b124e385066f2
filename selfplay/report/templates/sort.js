// A click on a heading sorts its table. Cells are only read, and rows only moved.
function sortKey(cell) {
  const text = cell.textContent.replaceAll("−", "-");
  const figure = text.match(/^[≥≈<> ]*([+-]?\d[\d,]*\.?\d*(e[+-]?\d+)?)/);
  if (figure) return [0, Number(figure[1].replaceAll(",", "")), text];
  return [text === "–" ? 2 : 1, 0, text];
}
for (const heading of document.querySelectorAll("th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].map(row => [...sortKey(row.cells[heading.cellIndex]), row]);
    const byText = new Intl.Collator("en", { numeric: true }).compare;
    rows.sort((a, b) => a[0] - b[0] || sign * (a[1] - b[1] || byText(a[2], b[2])));
    body.append(...rows.map(row => row[3]));
  });
}
