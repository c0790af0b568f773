// These write a table as the commands do: text stays text in a spreadsheet, in Markdown and in LaTeX.
const latexSigns = {
  '\\': '\\textbackslash{}', '^': '\\textasciicircum{}', '~': '\\textasciitilde{}', '<': '\\textless{}', '>': '\\textgreater{}', '|': '\\textbar{}',
  '[': '{[}', '*': '{*}', '--': '-{}-', '–': '--', '†': '\\dag{}', '·': '$\\cdot$', '×': '$\\times$', '✓': '', '✗': '',
};
const inLatex = text => text.replace(/--|[\\^~<>|[*–†·×✓✗{}$&#_%]/g, sign => latexSigns[sign] ?? `\\${sign}`);
const inMarkdown = text => text.replace(/[\\`*_[\]<>|&~$#@]|:\/\/|(?<=www)\./g, '\\$&');
const inCSV = text => `"${(/^-\d+(\.\d+)?$/.test(text) ? text : text.replace(/(^|;)(?=[\s"]*[-=+@＝＋－＠])/g, "$1'")).replaceAll('"', '""')}"`;

const tableFormats = {
  CSV: {ending: 'csv', write: rows => '\ufeff' + rows.map(row => row.map(inCSV).join(',') + '\n').join('')},
  Markdown: {ending: 'md', write: rows => rows.map(row => `| ${row.map(inMarkdown).join(' | ')} |\n`).toSpliced(1, 0, '|---'.repeat(rows[0].length) + '|\n').join('')},
  LaTeX: {ending: 'tex', write: rows => `\\begin{tabular}{${'l'.repeat(rows[0].length)}}\n\\hline\n` +
    rows.map(row => `${row.map(inLatex).join(' & ')} \\\\\n`).toSpliced(1, 0, '\\hline\n').join('') + '\\hline\n\\end{tabular}\n'},
};

// textOf spells out the signs of caveats, whose legend stays behind.
function textOf(cell) {
  const copy = cell.cloneNode(true);
  copy.querySelectorAll('abbr').forEach(sign => sign.replaceWith(`(${sign.title})`));
  return copy.textContent.replace(/\s+/g, ' ').trim();
}

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  h('a', {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// offerToTake puts buttons below each table and plot, which save it as it is then.
function offerToTake(root) {
  for (const element of root.querySelectorAll('table, svg.plot')) {
    const name = element.closest('section[id]')?.id ?? element.classList[1];
    const rows = () => [...element.rows].map(row => [...row.cells].map(textOf));
    const buttons = element.rows
      ? Object.entries(tableFormats).map(([label, {ending, write}]) => [label, () => save(`${name}.${ending}`, write(rows()))])
      : [['SVG', () => save(`${name}.svg`, new XMLSerializer().serializeToString(element))]];
    (element.closest('.scroll') ?? element).after(h('p', {class: 'take'}, 'Save as', buttons.map(([label, click]) => h('button', {type: 'button', click}, label))));
  }
}

