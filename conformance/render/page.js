// Sort a table by the column whose heading was clicked. Empty cells go last either way.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const rows = [...body.rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
      if (a.dataset.key) return sign * (a.dataset.key - b.dataset.key || 0);
      return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    });
    for (const row of rows) body.append(row);
  });
}

// Bring the culprit's row into view inside each long table.
for (const box of document.querySelectorAll(".tall")) {
  const row = box.querySelector("tr.culprit");
  if (row) box.scrollTop = row.offsetTop - box.clientHeight / 2;
}
