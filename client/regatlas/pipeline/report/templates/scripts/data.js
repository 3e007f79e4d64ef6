// Unpacks what packing.py wrote.

const { html, render } = htmPreact;

/** The report's data, once `loadData` has finished. */
let data;

async function loadData() {
  data = JSON.parse(document.getElementById("data").textContent);
  data.tables = JSON.parse(new TextDecoder().decode(await inflate(data.tables)));
  await unpackArrays(data.evidence);
  data.tfs = new Map();
  rowsOf("tfs").forEach((row, place) => {
    // A mouse's drivers go by their own symbols, even if the scores have the human ones.
    if (!data.tfs.has(row.gene)) data.tfs.set(row.gene, { ...row, place });
    data.tfs.set(row.tf, { ...row, place });
  });
  data.clustersByTitle = d3.index(data.clusters, (each) => each.title);
  data.contrastsByTitle = d3.index(data.contrasts, (each) => each.title);
}

function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

/** Gives every packed array its `values`, however deep it lies. */
async function unpackArrays(part) {
  if (part?.bytes) {
    part.values = new globalThis[`Int${part.bits}Array`](await inflate(part.bytes));
  } else if (part?.constructor === Object) {
    await Promise.all(Object.values(part).map(unpackArrays));
  }
}

/** One row of a packed matrix; undefined if there is no such row, or it has no number. */
function rowOf(matrix, place) {
  if (!(place < matrix?.limits.length)) return undefined;
  const width = matrix.values.length / matrix.limits.length;
  const step = matrix.limits[place] / matrix.steps;
  const whole = matrix.values.subarray(place * width, (place + 1) * width);
  const row = Array.from(whole, (value) => (value > matrix.steps ? NaN : value * step));
  return row.some(Number.isFinite) ? row : undefined;
}

/** A table's rows as objects; none if the report lacks the table. */
function rowsOf(name) {
  const table = data.tables[name];
  if (!table) return [];
  if (!table.rows) {
    table.rows = [];
    for (const [key, { numbers, codes, levels }] of Object.entries(table.columns)) {
      const values = codes?.map((code) => levels[code]) ?? numbers.match(/\S+/g)?.map(Number) ?? [];
      values.forEach((value, place) => ((table.rows[place] ??= {})[key] = value));
    }
  }
  return table.rows;
}

/** A TF's measured targets, by their share of its change. `changes` has a number for each gene. */
function targetsOf(tf, changes) {
  const targets = data.evidence.targets;
  const weights = (targets.unpacked ??= rowOf(targets.weights, 0));
  const rows = d3.range(...targets.starts.values.slice(tf.place, tf.place + 2)).map((edge) => {
    const gene = targets.columns.values[edge];
    return { target: targets.genes[gene], weight: weights[edge], change: changes?.[gene] ?? NaN };
  });
  const total = d3.sum(rows, (row) => row.weight * row.change);
  for (const row of rows) row.share = (100 * row.weight * row.change) / total;
  return d3.sort(rows, (row) => -(changes ? row.share || 0 : Math.abs(row.weight)));
}

/** Each gene's change in one of the "clusters" or "contrasts", if the report has it. */
function geneChanges(kind, title) {
  const place = data[kind].findIndex((each) => each.title === title);
  return place < 0 ? undefined : rowOf(data.evidence.targets?.[kind], place);
}
