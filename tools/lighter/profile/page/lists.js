// Long lists, and tables that sort.

const BATCH = 50;

// A large program has thousands of rows, so they come a batch at a time, by a button after `box`.
// Returns a function that starts over with a list.
function showInBatches(parent, box, make, firstBatch = BATCH) {
  const more = element("button", "more");
  let list = [];
  function addBatch(count) {
    const batch = list.slice(parent.children.length, parent.children.length + count).map(make);
    parent.append(...batch);
    more.textContent = `Show more of ${countText(list.length)}`;
    more.hidden = parent.children.length >= list.length;
    return batch;
  }
  more.onclick = () => {
    const [first] = addBatch(BATCH);
    first.tabIndex = -1; // so that Tab goes on from the new ones
    first.focus();
  };
  box.after(more);
  return newList => {
    list = newList;
    parent.replaceChildren();
    addBatch(firstBatch);
  };
}

// A column has a `name` and gives each row's `value`: a number if it has a `format`, else text, which
// may have a `title`, or be `prose` that wraps at any space.
// The table starts sorted by its last column.
function showTable(id, rows, columns) {
  const table = byId(id), body = element("tbody"), {compare} = new Intl.Collator("en", {numeric: true});
  if (!rows.length) return table.replaceWith(element("p", "hint", "None."));
  const cellOf = (row, {value, format, title, prose}) => format ? element("td", "", format(value(row)))
    : Object.assign(element("td", "text", ...(prose ? [value(row)] : pieces(value(row)))), {title: title?.(row) ?? ""});
  const show = showInBatches(body, table.parentNode, row => element("tr", "", ...columns.map(column => cellOf(row, column))));
  const headings = columns.map(({name, format}, index) => element("th", format ? "" : "text", button(() => sortBy(index), name)));
  function sortBy(index) {
    const {value, format} = columns[index], {ariaSort} = headings[index];
    const sign = (ariaSort ? ariaSort === "descending" : !format) ? 1 : -1;
    for (const heading of headings) heading.ariaSort = null;
    headings[index].ariaSort = sign > 0 ? "ascending" : "descending";
    show([...rows].sort((one, other) => sign * (format ? value(one) - value(other) : compare(value(one), value(other)))));
  }
  table.append(element("thead", "", element("tr", "", ...headings)), body);
  sortBy(columns.length - 1);
}
