// A heading sorts its table, the greatest first, and then the other way round.
for (const heading of document.querySelectorAll(".sortable th")) {
    heading.tabIndex = 0;
    heading.onkeydown = (event) => event.key === "Enter" && heading.click();
    heading.onclick = () => {
        const sign = heading.ariaSort === "descending" ? 1 : -1;
        const body = heading.closest("table").tBodies[0];
        const text = (row) => row.cells[heading.cellIndex].textContent;
        const byNumber = (a, b) => (parseFloat(text(a)) || 0) - (parseFloat(text(b)) || 0);
        const byText = (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
        const order = heading.classList.contains("number") ? byNumber : byText;
        body.append(...[...body.rows].sort((a, b) => sign * order(a, b)));
        for (const other of heading.parentElement.children) other.ariaSort = null;
        heading.ariaSort = sign < 0 ? "descending" : "ascending";
    };
}
