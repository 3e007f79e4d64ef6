// The view of one TF.

const CONTRASTS_NAMED = 3;
const GRADES = {
  A: "its published targets follow it, and independent data agree on its targets",
  B: "its published targets follow it, or independent data agree well on its targets",
  C: "independent data agree only in part on its targets, so check its own mRNA",
  D: "its targets are uncertain, so its activity may be another TF's",
};

function TfView({ name }) {
  const tf = data.tfs.get(name);
  if (!tf) return html`<${NotFound} kind="TF" name=${name} />`;
  const isOwn = (row) => data.tfs.get(row.tf)?.place === tf.place;
  const { map, conditions } = data.evidence;
  const tested = rowsOf("comparison").filter(isOwn);
  return html`
    <h2>${name}</h2>
    <${TfSummary} tf=${tf} listed=${rowsOf("drivers").filter(isOwn)} tested=${tested} />
    <div class="gallery">
      <${ValueMap} matrix=${map?.activity} place=${tf.place} title="${name} activity"
        caption="Red where its target genes are raised, and blue where they are low." />
      <${ValueMap} matrix=${map?.mrna} place=${tf.place} title="${tf.gene} mRNA"
        caption="Log expression. It is often missed in single cells." />
      <${TfByCluster} tf=${tf} rows=${rowsOf("activity").filter(isOwn)} />
      <${ConditionChart} values=${rowOf(conditions?.activity, tf.place)} measure="activity"
        title="${name} activity by ${conditions?.column}" />
      <${ConditionChart} values=${rowOf(conditions?.mrna, tf.place)} measure="log expression"
        title="${tf.gene} mRNA by ${conditions?.column}" />
      <${TfByContrast} tf=${tf} rows=${tested} />
    </div>
    <${TfTargets} tf=${tf} isOwn=${isOwn} />
    ${["drivers", "comparison", "activity"].map((table) => html`
      <${StoredTable} name=${table} where=${isOwn} without=${["tf", "grade"]} />`)}`;
}

function TfSummary({ tf, listed, tested }) {
  const sure = listed.filter((row) => row.confidence !== "low" && (row.confidence || row.rank <= 10));
  const mention = (row) =>
    html`${clusterLink(row.cluster)} (rank ${row.rank}${row.confidence && `, ${row.confidence} confidence`})`;
  let targets = "It is not among the TFs that the cells were scored for.";
  if (tf.targets >= 0) targets = `The data has ${tf.matched} of its ${tf.targets} target genes.`;
  const changed = (call, word) => {
    const rows = tested.filter((row) => row.call === call);
    const more = rows.length - CONTRASTS_NAMED;
    return rows.length > 0 && html`<p>It ${word} activity in ${withCommas(
      rows.slice(0, CONTRASTS_NAMED).map((row) => contrastLink(row.contrast)),
    )}${more > 0 && ` and ${more} more`}.</p>`;
  };
  const hasMrna = rowOf(data.evidence.clusters?.mrna, tf.place);
  return html`<p>
      ${tf.call === "not scored" && html`<strong>Not scored</strong>, which does not mean inactive. `}
      ${targets}
      ${tf.grade && html` <strong>Grade ${tf.grade}</strong>: ${GRADES[tf.grade]}.`}
      ${data.evidence.clusters && !hasMrna && " Its own gene is not in the data."}
    </p>
    ${sure.length > 0 && html`<p>A likely driver of ${withCommas(sure.map(mention))}.</p>`}
    ${changed("activated", "gained")}${changed("inactivated", "lost")}`;
}

function TfByCluster({ tf, rows }) {
  const byCluster = d3.index(rows, (row) => row.cluster);
  const names = data.clusters.map((cluster) => cluster.title);
  const panels = [];
  if (tf.call === "scored" && rows.length) {
    const mark = (row) => ({ value: row?.activity, colour: callColour(row?.call) });
    panels.push({ title: "activity", marks: names.map((name) => mark(byCluster.get(name))) });
  }
  const own = [["mrna", "mean log mRNA", 1], ["detected", "% of cells with mRNA", 100]];
  for (const [part, title, factor] of own) {
    const values = rowOf(data.evidence.clusters?.[part], tf.place);
    if (values) panels.push({ title, marks: values.map((v) => ({ value: v * factor, colour: BLUE })) });
  }
  if (!panels.length) return null;
  return html`<${RowChart} names=${names} panels=${panels} title="${tf.tf} by cluster"
    caption="Activity is against the other cells: orange if raised, pale if faint, and hollow if the TF's mRNA is absent." />`;
}

function TfByContrast({ tf, rows }) {
  if (!rows.length) return null;
  const mark = (row) => ({ value: row.effect, low: row.ci_low, high: row.ci_high, colour: callColour(row.call) });
  const panel = { title: "effect on activity", marks: rows.map(mark) };
  const interval = "ci_low" in rows[0] ? `Lines are ${numberText(100 - 100 * data.alpha)}% intervals.` : "";
  return html`<${RowChart} names=${rows.map((row) => row.contrast)} panels=${[panel]}
    title="${tf.tf} by contrast" caption="Orange and blue effects are called. ${interval}" />`;
}

/** For the cluster or contrast in the address, or else that in which the TF stands out most. */
function TfTargets({ tf, isOwn }) {
  if (tf.call !== "scored") return null;
  if (!data.evidence.targets) {
    return html`<p class="notice">Target genes are not shown. They need the cells' matrix, and the
      atlas that the cells were scored with.</p>`;
  }
  const titles = [...data.contrasts, ...data.clusters].map((each) => each.title);
  const called = rowsOf("comparison").find((row) => isOwn(row) && row.role === "leader");
  const highest = d3.greatest(rowsOf("activity").filter(isOwn), (row) => row.activity);
  const choices = [settings().get("about"), called?.contrast, highest?.cluster, titles[0]];
  const about = choices.find((title) => titles.includes(title));
  const changes = geneChanges("contrasts", about) ?? geneChanges("clusters", about);
  const picker = html`<select aria-label="Cluster or contrast" value=${about}
      onChange=${(event) => choose({ about: event.target.value })}>
    ${titles.map((title) => html`<option value=${title}>${title}</option>`)}
  </select>`;
  const meaning = changes
    ? "The change is in standard deviations of the gene. A share is of the TF's whole change " +
      "of activity, and means little where that is near zero."
    : "This result has no record of the genes' changes.";
  const headings = {
    target: "Target",
    ...(changes && { share: "Share (%)", change: "Change" }),
    weight: "Weight",
  };
  return html`<${Table} id="targets" title="Target genes of ${tf.tf}" headings=${headings}
    rows=${targetsOf(tf, changes)}
    caption=${html`${about && html`In ${picker}. `}${meaning} A negative weight means that the gene falls as the TF rises.`} />`;
}
