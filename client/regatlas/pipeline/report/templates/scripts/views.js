// The views of a cell type or cluster, of a contrast, and of a whole table.

const TARGETS_NAMED = 6;
const TFS_EXPLAINED = 10;

const NotFound = ({ kind, name }) => html`<h2>${name}</h2>
  <p class="notice">This report has no ${kind} of that name. That is no evidence against it.</p>`;

/** The first TFs of a cluster or contrast, each with the targets that add most to its activity. */
function LeadingTfs({ kind, title, rows, headings }) {
  const changes = geneChanges(kind, title);
  if (!changes || !rows.length) return null;
  const withTargets = (row) => {
    const tf = data.tfs.get(row.tf);
    const first = targetsOf(tf, changes).slice(0, TARGETS_NAMED);
    const genes = first.map((each) => each.target + (each.change < 0 ? "↓" : "↑")).join(", ");
    return { ...row, genes: genes || tf.call };
  };
  const known = Object.entries(headings).filter(([key]) => key in rows[0]);
  return html`<${Table} id="leading" title="The first TFs of “${title}”" first=${TFS_EXPLAINED}
    caption="With the targets that add most to their activity, each higher (↑) or lower (↓) here."
    rows=${rows.map(withTargets)}
    headings=${{ tf: "TF", ...Object.fromEntries(known), genes: "Target genes" }} />`;
}

function ClustersView({ name, clusters }) {
  if (!clusters.length) return html`<${NotFound} kind="cell type or cluster" name=${name} />`;
  const titles = clusters.map((cluster) => cluster.title);
  const where = (row) => titles.includes(row.cluster);
  const largest = d3.greatest(clusters, (each) => each.n_cells).title;
  const isOne = clusters.length === 1;
  const [own, all] = [clusters, data.clusters].map((some) => d3.sum(some, (each) => each.n_cells));
  const contrasts = data.contrasts.filter((contrast) =>
    clusters.some((each) => contrast.clusters.includes(each.cluster)),
  );
  const ranked = data.tables.drivers
    ? rowsOf("drivers")
    : d3.sort(rowsOf("activity").filter((row) => row.call === "raised"), (row) => row.presence !== "present");
  const without = isOne ? ["cluster"] : [];
  return html`
    <h2>${name}</h2>
    <p>
      ${thousands(own)} cells, ${percentText(own / all)} of all.
      ${!isOne && html` Its clusters are ${withCommas(titles.map(clusterLink))}.`}
      ${contrasts.length > 0 &&
      html` Between conditions: ${withCommas(contrasts.map((each) => contrastLink(each.title)))}.`}
    </p>
    ${clusters.filter((each) => each.no_network).map((each) => html`<p class="notice">
      ${each.title} has no network, so its drivers rest on the other evidence: ${each.no_network}.</p>`)}
    <div class="gallery">
      <${ClusterMap} name=${name} clusters=${clusters} />
      <${LeadingTfs} kind="clusters" title=${largest}
        rows=${ranked.filter((row) => row.cluster === largest).slice(0, TFS_EXPLAINED)}
        headings=${{ confidence: "Confidence", grade: "Grade" }} />
    </div>
    <${StoredTable} name="types" where=${where} />
    ${["drivers", "signatures", "makeup", "activity"].map((table) => html`
      <${StoredTable} name=${table} where=${where} without=${without}
        ...${!isOne && table !== "makeup" && { order: "rank" }} />`)}`;
}

function ClusterMap({ name, clusters }) {
  if (!data.evidence.map) return null;
  const ofCells = Array.from(data.evidence.map.clusters.values, (code) => data.clusters[code]);
  const isOwn = (cell) => clusters.includes(ofCells[cell]);
  const colours = ofCells.map((cluster, cell) => (isOwn(cell) ? cluster.colour : shade(0)));
  return html`<${CellMap} title="${name} on the map" colours=${colours} depth=${isOwn}
    caption="All other cells are grey." />`;
}

function ContrastView({ name }) {
  const contrast = data.contrastsByTitle.get(name);
  if (!contrast) return html`<${NotFound} kind="contrast" name=${name} />`;
  const where = (row) => row.contrast === name;
  const rows = rowsOf("comparison").filter(where);
  const related = data.contrasts.filter((each) => each.question === contrast.question && each !== contrast);
  const isOfGenes = (row) => where(row) || (!contrast.within && row.contrast.startsWith(`${name} in `));
  const leaders = rows.filter((row) => row.call.endsWith("activated") && row.role !== "follower");
  return html`
    <h2>${name}</h2>
    <p>
      On ${contrast.replicates}, ${thousands(contrast.gained.length)} of ${thousands(contrast.tested)}
      ${" "}TFs gained activity and ${thousands(contrast.lost.length)} lost it.
      ${contrast.detectable && ` For a typical TF, an effect below ${+contrast.detectable.toPrecision(2)} is often missed.`}
    </p>
    ${related.length > 0 && html`<p class="muted">Also in ${withCommas(related.map((each) =>
      html`<a href=${addressOf({ contrast: each.title })}>${each.within || "all cells"}</a>`))}.</p>`}
    <div class="gallery">
      <${Volcano} rows=${rows} contrast=${contrast} />
      <${LeadingTfs} kind="contrasts" title=${name} rows=${leaders}
        headings=${{ call: "Result", effect: "Effect", grade: "Grade" }} />
    </div>
    ${["programmes", "comparison", "mix"].map((table) => html`
      <${StoredTable} name=${table} where=${where} without=${["contrast"]} />`)}
    <${StoredTable} name="genes" where=${isOfGenes} without=${contrast.within ? ["contrast"] : []}
      order="padj" />`;
}

function TableView({ name }) {
  if (!Object.hasOwn(data.tables, name)) return html`<${NotFound} kind="table" name=${name} />`;
  return html`<${StoredTable} name=${name} first=${50} />`;
}
