const caveatsOf = runs => [...new Set(runs.flatMap(run => run.caveats))];

function runList(heading, runs) {
  const measures = mainFirst();
  const rows = runs.map(run => [
    h('a', {href: address({run: run.id, measure: here().measure})}, run.id),
    [run.status, run.caveats.length > 0 && h('span', {class: 'caveat'}, ` † ${run.caveats.join(', ')}`)],
    ...measures.map(m => outcome(m, run.outcomes[index.measures.indexOf(m)])),
    run.failures.length > 0 ? `${run.attempts} (${run.failures.join(', ')})` : run.attempts,
  ]);
  return {heading, wide: measures.length > 4, elements: [
    h('nav', null, home()), h('h1', {tabindex: -1}, heading),
    runs.length > 0 && h('div', {class: 'scroll'}, table('runs', ['Run', 'Status', ...measures.map(m => m.name), 'Attempts'], rows)),
  ]};
}

const mean = numbers => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const numbersIn = values => values.map(parseFloat).filter(Number.isFinite);

// disagreement takes a case's values, by arm. For outcomes it is the share that differ from the commonest, and for numbers
// the distance between the arms' highest and lowest mean.
function disagreement(measure, arms) {
  if (measure.numeric) {
    const means = arms.map(numbersIn).filter(numbers => numbers.length > 0).map(mean);
    return means.length > 0 ? Math.max(...means) - Math.min(...means) : 0;
  }
  const values = arms.flat();
  const commonest = Math.max(0, ...[...Map.groupBy(values, value => value).values()].map(same => same.length));
  return values.length > 0 ? 1 - commonest / values.length : 0;
}

function gridCell(measure, runs, values) {
  const numbers = measure.numeric ? numbersIn(values) : [];
  const words = values.filter(value => !measure.numeric || !Number.isFinite(parseFloat(value)));
  const counted = (text, same) => runs.length > 1 ? [text, ` ${same.length}`] : text;
  const parts = [
    ...numbers.length > 0 ? [[numbers.length > 1 && 'mean ', outcome(measure, String(mean(numbers)))]] : [],
    ...[...Map.groupBy(words.toSorted(), word => word)].map(([word, same]) => counted(outcome(measure, word), same)),
    ...[...Map.groupBy(runs.filter(run => run.status !== 'valid'), run => run.status)].map(([status, same]) => h('span', {class: 'quiet'}, counted(status, same))),
  ];
  const caveats = caveatsOf(runs);
  const target = runs.length === 1 ? {run: runs[0].id} : {cell: runs[0].cell};
  return h('a', {href: address({...target, measure: measure.name})}, parts.map((part, i) => [i > 0 && ', ', part]),
    caveats.length > 0 && [' ', h('abbr', {class: 'caveat', title: caveats.join(', ')}, '†')]);
}

// caseGrid shows one measure, with a row for each case and a column for each arm. The address keeps the reader's choices.
function caseGrid() {
  const byCase = Map.groupBy(index.runs, run => run.case);
  const [measure] = mainFirst();
  const column = index.measures.indexOf(measure);
  const cases = index.cases.map(name => {
    const byArm = Map.groupBy(byCase.get(name), run => run.arm);
    const arms = index.arms.map(arm => byArm.get(arm));
    const values = arms.map(runs => runs.map(run => run.outcomes[column]).filter(Boolean));
    return {name, arms, values, spread: measure ? disagreement(measure, values) : 0};
  });
  const grid = table('cases', [index.caseFactor, 'disagreement', ...index.arms.map(spaced)], cases.map(c => [
    c.name, measure?.numeric ? `${rounded(c.spread)} ${measure.unit}` : `${Math.round(100 * c.spread)}%`,
    ...c.arms.map((runs, i) => gridCell(measure ?? {}, runs, c.values[i])),
  ]));
  [...grid.tBodies[0].rows].forEach((row, i) => cases[i].row = row);
  const count = h('output');

  function arrange() {
    const {filter = '', with: wanted, sort} = here();
    const kept = cases.filter(c => c.name.toLowerCase().includes(filter.trim().toLowerCase()) && (!wanted || c.values.flat().includes(wanted)));
    if (sort) kept.sort((a, b) => b.spread - a.spread);
    grid.tBodies[0].replaceChildren(...kept.map(c => c.row));
    count.value = `${kept.length} of ${cases.length}`;
  }

  function choice(label, key, options, then = arrange) {
    const change = ({target}) => {
      amend({[key]: target.value, ...key === 'measure' && {with: ''}});
      then();
    };
    return h('label', null, label, ' ', h('select', {name: key, change}, options.map(([value, text]) => h('option', {value, selected: value === here()[key] && ''}, text))));
  }

  const outcomes = measure?.numeric ? [] : [...new Set(cases.flatMap(c => c.values.flat()))].sort();
  const input = ({target}) => {
    amend({filter: target.value});
    arrange();
  };
  const heading = `Each ${index.caseFactor}`;
  return {heading, wide: true, shown: arrange, elements: [
    h('nav', null, home()), h('h1', {tabindex: -1}, heading),
    h('p', {class: 'choices'},
      choice('Measure', 'measure', index.measures.map(m => [m.name, m.name]), route),
      h('label', null, 'Name has ', h('input', {type: 'search', value: here().filter ?? '', input})),
      outcomes.length > 0 && choice('Some run is', 'with', [['', 'anything'], ...outcomes.map(value => [value, value])]),
      choice('Order', 'sort', [['', 'as in the plan'], ['disagreement', 'most disagreement first']]), count),
    h('p', {class: 'caption'}, measure?.numeric
      ? 'Disagreement is the distance between the highest and the lowest mean in the row.'
      : 'Disagreement is the share of a row\'s valid runs that differ from its commonest outcome.', ' A † marks a caveat.'),
    h('div', {class: 'scroll'}, grid),
  ]};
}

