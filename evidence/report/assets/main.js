const overview = document.getElementById('overview');
const view = document.getElementById('view');
const study = overview.querySelector('h1').textContent;
const title = document.title;
let index; // read when the first cell or run is opened
let scrolled = 0, cameFrom, visits = 0;

const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function loadBeside(run) {
  return new Promise((resolve, reject) => {
    const script = h('script', {
      src: `report/${encodeURIComponent(run.id)}.js`,
      load: () => resolve(script.packed),
      error: () => reject(new Error('it is in the folder “report”, which is not beside this page')),
    });
    view.append(script);
  });
}

async function unpack(run) {
  if (run.attempts === 0) return {attempts: []};
  try {
    const text = document.getElementById(`packed-${index.runs.indexOf(run)}`)?.textContent ?? await loadBeside(run);
    const bytes = Uint8Array.from(atob(text), character => character.charCodeAt(0));
    return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
  } catch (error) {
    return {attempts: [], problem: `This run cannot be opened: ${error.message}.`};
  }
}

const home = () => h('a', {href: '#'}, `← ${study}`);

function runList(heading, runs) {
  const rows = runs.map(run => [
    h('a', {href: address({run: run.id, measure: here().measure})}, run.id),
    [run.status, run.caveats.length > 0 && h('span', {class: 'caveat'}, ` † ${run.caveats.join(', ')}`)],
    ...run.outcomes.map(outcome => h('b', null, outcome)),
    run.failures.length > 0 ? `${run.attempts} (${run.failures.join(', ')})` : run.attempts,
  ]);
  return {heading, wide: index.measures.length > 4, elements: [
    h('nav', null, home()), h('h1', {tabindex: -1}, heading),
    h('div', {class: 'scroll'}, table('runs', ['Run', 'Status', ...index.measures, 'Attempts'], rows)),
  ]};
}

function chooser(run, beside) {
  const select = h('select', {change: () => location.hash = address({...here(), beside: select.value, attempt2: '', event2: ''})},
    h('option', {value: ''}, 'no other run'),
    index.runs.filter(other => other.attempts > 0).map(other => other.id).sort(new Intl.Collator('en', {numeric: true}).compare)
      .map(id => h('option', {value: id, selected: id === beside?.id && ''}, id === run.id ? `${id} (another attempt)` : id)));
  return h('label', null, 'Side by side with ', select);
}

async function runView(runs, at) {
  const panes = await Promise.all(runs.map(async (run, i) => {
    const [attempt, event] = i ? ['attempt2', 'event2'] : ['attempt', 'event'];
    return pane(run, await unpack(run), {
      attempt: at[attempt], event: at[event], measure: at.measure,
      address: (number, seq) => address({...here(), [attempt]: number, [event]: seq}),
    });
  }));
  const [run, beside] = runs;
  return {heading: run.id, wide: true, shown: () => panes.forEach(p => p.shown()), elements: [
    h('nav', null, home(), h('a', {href: address({cell: run.cell, measure: at.measure})}, `Runs of ${spaced(run.cell)}`), chooser(run, beside)),
    h('div', {class: 'panes'}, panes.map(p => p.element)),
  ]};
}

function pageAt(at) {
  if (!at.run && !at.cell && !('runs' in at)) return null;
  index ??= JSON.parse(document.getElementById('index').textContent);
  const find = id => index.runs.find(run => run.id === id);
  if (find(at.run)) return runView([find(at.run), find(at.beside)].filter(Boolean), at);
  if ('runs' in at) return runList('All runs, in the planned order', index.runs);
  const runs = index.runs.filter(run => run.cell === at.cell || run.pool === at.cell);
  return runList(runs.length > 0 ? spaced(at.cell) : 'This report has no such run or cell', runs);
}

async function route() {
  const visit = ++visits;
  const page = await pageAt(here());
  if (visit !== visits) return;
  const returning = overview.hidden && !page;
  const choosing = document.activeElement.matches('nav select');
  if (page && !overview.hidden) [scrolled, cameFrom] = [scrollY, document.activeElement];
  overview.hidden = Boolean(page);
  view.hidden = !page;
  view.replaceChildren(...page?.elements ?? []);
  document.title = page ? `${page.heading} · ${title}` : title;
  if (page) {
    view.classList.toggle('wide', Boolean(page.wide));
    page.shown?.();
    (choosing && view.querySelector('nav select') || view.querySelector('h1')).focus();
    scrollTo(0, 0);
  } else if (returning) {
    cameFrom.focus({preventScroll: true});
    scrollTo(0, scrolled);
  }
}

addEventListener('hashchange', route);
addEventListener('beforeprint', () => document.querySelectorAll('details').forEach(details => details.open = true));
route();
