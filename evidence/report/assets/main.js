const overview = document.getElementById('overview');
const view = document.getElementById('view');
const title = document.title;
let index; // read when the first cell or run is opened
let visits = 0;
let cameFrom; // the link by which the reader left the overview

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

function pageAt(at) {
  if (!['run', 'cell', 'hypothesis', 'runs', 'cases'].some(key => key in at)) return null;
  index ??= JSON.parse(document.getElementById('index').textContent);
  const find = id => index.runs.find(run => run.id === id);
  if (find(at.run)) return runView([find(at.run), find(at.beside)].filter(Boolean));
  if ('runs' in at) return runList('All runs, in the planned order', index.runs);
  if ('cases' in at && index.caseFactor) return caseGrid();
  const cells = new Set(Object.hasOwn(index.hypotheses, at.hypothesis) ? index.hypotheses[at.hypothesis] : [at.cell]);
  const runs = index.runs.filter(run => cells.has(run.cell) || at.cell && run.arm === at.cell);
  if (runs.length === 0) return runList(`This report has no ${Object.entries(at)[0].join(' ')}`, runs);
  return runList(at.cell ? spaced(at.cell) : `The runs of the hypothesis ${at.hypothesis}`, runs);
}

// Each entry of the history keeps how far its page was scrolled, since the browser restores that before a view is drawn.
const keepPlace = () => history.replaceState({scrolled: scrollY}, '');

async function route() {
  const visit = ++visits;
  const page = await pageAt(here());
  if (visit !== visits) return;
  const returning = overview.hidden && !page;
  const choosing = document.activeElement.matches('nav label select');
  if (page && !overview.hidden) cameFrom = {link: document.activeElement, scrolled: scrollY};
  overview.hidden = Boolean(page);
  view.hidden = !page;
  view.replaceChildren(...page?.elements.filter(Boolean) ?? []);
  document.title = page ? `${page.heading} · ${title}` : title;
  if (page) {
    view.className = page.wide ? 'wide' : '';
    offerToTake(view);
    page.shown?.();
    (choosing && view.querySelector('nav label select') || view.querySelector('h1')).focus();
    scrollTo(0, history.state?.scrolled ?? 0);
  } else if (returning) {
    cameFrom.link.focus({preventScroll: true});
    scrollTo(0, cameFrom.scrolled);
  }
}

addEventListener('click', click => !view.hidden && click.target.closest('a[href^="#"]') && keepPlace());
addEventListener('hashchange', route);
addEventListener('beforeprint', () => document.querySelectorAll('details:not(.side *)').forEach(details => details.open = true));
offerToTake(overview);
route();
