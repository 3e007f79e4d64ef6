// A table to search, sort, copy and download.

const FIRST_ROWS = 15;
const MORE_ROWS = 200;
const collator = new Intl.Collator("en", { numeric: true });
const thousands = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

function numberText(value) {
  if (Number.isNaN(value)) return "–";
  if (Number.isInteger(value) || Math.abs(value) >= 100) return thousands(value);
  return Math.abs(value) < 0.001 ? value.toExponential(1) : String(+value.toPrecision(3));
}

const percentText = (share) => (share > 0 && share < 0.001 ? "< 0.1%" : `${(100 * share).toFixed(1)}%`);

/** Words between spaces. "not raised" is one word, so that "raised" does not find it. */
function wordsOf(text) {
  const words = text.toLowerCase().replace(/[\s,;:()]+/g, " ").trim();
  return ` ${words} `.replaceAll(" not ", " not_");
}

/**
 * The rows that have every term of the query, as whole words. Terms stand between commas.
 * A term of several words is a phrase if any row has that phrase, and else each word by itself.
 */
function search(rows, keys, query) {
  const known = new Map();
  const words = (text) => known.get(text) ?? known.set(text, wordsOf(text)).get(text);
  const having = (among, term) => {
    const wanted = wordsOf(term).replace(/\* $/, "");
    return among.filter((row) => keys.some((key) => words(row[key]).includes(wanted)));
  };
  const terms = query.split(",").filter((term) => term.trim());
  const parts = (term) => (having(rows, term).length ? [term] : wordsOf(term).trim().split(" "));
  return terms.flatMap(parts).reduce(having, rows);
}

/** `order` is a column, with "-" before it for descending. Empty values go last either way. */
function sorted(rows, order) {
  const [key, sign] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
  if (!rows.length || !(key in rows[0])) return rows;
  const isEmpty = (value) => value === "" || Number.isNaN(value);
  const compare = typeof rows[0][key] === "number" ? d3.ascending : collator.compare;
  return [...rows].sort(({ [key]: a }, { [key]: b }) =>
    isEmpty(a) || isEmpty(b) ? isEmpty(a) - isEmpty(b) : sign * compare(a, b),
  );
}

/**
 * As a run writes its files: text that a spreadsheet would run as a formula gets a leading
 * apostrophe, and text is quoted if it has a delimiter of any locale.
 */
function forSpreadsheet(headings, rows, delimiter) {
  const formula = new RegExp(data.formula);
  const field = (value) => {
    if (typeof value === "number") return Number.isNaN(value) ? "" : +value.toPrecision(10);
    const text = formula.test(value) ? `'${value}` : value;
    return /["\n\r\t,;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const keys = Object.keys(headings);
  return [headings, ...rows].map((row) => `${keys.map((key) => field(row[key])).join(delimiter)}\n`).join("");
}

async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
    button.dataset.outcome = "done";
  } catch {
    button.dataset.outcome = "not allowed here, so download it";
  }
  setTimeout(() => delete button.dataset.outcome, 3000);
}

function cellContent(key, row) {
  const value = row[key];
  const about = row.cluster ?? row.contrast;
  if (key.endsWith("padj") && value < 1e-300) return "< 1e-300"; // Too small for the computer.
  if (/^(share_|fraction)/.test(key) && value >= 0) return percentText(value);
  if (typeof value === "number") return numberText(value);
  if (key === "tf") return tfLink(value, about);
  if (key === "leaders") return withCommas(value.split(", ").map((tf) => tfLink(tf, about)));
  if (key === "cluster") return clusterLink(value);
  if (key === "contrast") return contrastLink(value);
  if (key === "call" || key.endsWith("confidence")) {
    return !["", "none"].includes(value) && html`<span class="verdict" data-is=${value}>${value}</span>`;
  }
  return value;
}

/** The first `keys` columns stay in view. The address keeps its state under `id`. */
function Table({ id, title, caption, headings, rows, keys = 1, children, ...usual }) {
  const query = settings().get(`${id}.search`) ?? "";
  const order = settings().get(`${id}.sort`) ?? usual.order ?? "";
  const most = Number(settings().get(`${id}.rows`)) || (usual.first ?? FIRST_ROWS);
  const columns = Object.keys(headings);
  const isNumber = (key) => typeof rows[0]?.[key] === "number";
  // A grade "B" would be found by those who look for B cells.
  const searched = columns.filter((key) => !isNumber(key) && key !== "grade");
  const found = sorted(search(rows, searched, query), order);
  const shown = found.slice(0, most);
  const kindOf = (key) => (shown.some((row) => row[key].length > 32) ? "long" : "text");
  const classes = columns.map(
    (key, place) => `of-${key} ${isNumber(key) ? "number" : kindOf(key)} ${place < keys ? `key key-${place}` : ""}`,
  );
  const sortBy = (key) => {
    const largestFirst = isNumber(key) && !/rank|padj|programme/.test(key);
    const [once, twice] = largestFirst ? [`-${key}`, key] : [key, `-${key}`];
    choose({ [`${id}.sort`]: order === once ? twice : once });
  };
  const direction = (key) => ({ [key]: "ascending", [`-${key}`]: "descending" })[order];
  const asText = (delimiter) => forSpreadsheet(headings, found, delimiter);
  // Without a byte order mark, Excel garbles Greek letters.
  const save = () => download(`${title}.csv`, "text/csv", `\ufeff${asText(",")}`);
  const count = `${thousands(found.length)} ${found.length === 1 ? "row" : "rows"}`;

  return html`<section class="listing" id="table-${id}">
    <h3>${title}</h3>
    <p class="muted">${caption}</p>
    <p class="controls">
      <input type="search" placeholder="Search" aria-label="Search: ${title}" value=${query}
        onInput=${(event) => choose({ [`${id}.search`]: event.target.value })} />
      <button onClick=${(event) => copy(asText("\t"), event.target)}>Copy</button>
      <button onClick=${save}>Download CSV</button>
    </p>
    <div class="scroll" tabindex="0"><table>
      <thead><tr>${columns.map((key, place) => html`
        <th scope="col" class=${classes[place]} aria-sort=${direction(key)}>
          <button onClick=${() => sortBy(key)}>${headings[key]}</button>
        </th>`)}
      </tr></thead>
      <tbody>${shown.map((row) => html`<tr>${columns.map((key, place) => html`
        <td class=${classes[place]}>${cellContent(key, row)}</td>`)}</tr>`)}
      </tbody>
    </table></div>
    <p class="muted">
      <output>
        ${shown.length < found.length ? `The first ${thousands(shown.length)} of ${count}` : count}
        ${query && ` with “${query}”, out of ${thousands(rows.length)}`}.
      </output>
      ${query && !found.length && " Search finds whole words. End with * for a word's beginning."}
      ${shown.length < found.length && html` <button
        onClick=${() => choose({ [`${id}.rows`]: shown.length + MORE_ROWS })}>Show more</button>`}
      ${children}
    </p>
  </section>`;
}

/** One of the report's own tables: the rows `where` a test holds, `without` some columns. */
function StoredTable({ name, where = () => true, without = [], ...given }) {
  const table = data.tables[name];
  const rows = rowsOf(name).filter(where);
  if (!table || !(rows.length || table.leftOut)) return null;
  const entries = Object.entries(table.headings);
  const headings = Object.fromEntries(entries.filter(([key]) => !without.includes(key)));
  const keys = entries.slice(0, table.keys).filter(([key]) => key in headings).length;
  return html`<${Table} id=${name} title=${table.title} caption=${table.caption}
      headings=${headings} rows=${rows} keys=${keys} ...${given}>
    ${table.leftOut > 0 && html` <strong>Not shown: the whole table's ${thousands(table.leftOut)}
      ${" "}least significant rows.</strong>`}
    ${table.file && ` A run's folder has every row, unrounded, in ${table.file}.`}
  <//>`;
}
