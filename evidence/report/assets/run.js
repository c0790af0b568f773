// noMoment clears the fields of an address that say where the clock stands.
const noMoment = {event: '', event2: '', t: ''};

// stage joins an attempt's terminal, timeline and conversation.
function stage(attempt, deciding, choose) {
  const {events, replay} = attempt;
  const start = events[0].at;
  const end = Math.max(events.at(-1).at, replay?.frames.at(-1)[0] ?? 0);
  const screen = replay && terminal(replay);
  const timeline = lanes(events, deciding, start, end, choose);
  const log = logbook(attempt, deciding, choose);
  const picture = screen?.element ?? (attempt.output && h('div', {class: 'output'}, exhibits(attempt.output)));
  const element = h('div', null,
    h('div', {class: picture ? 'stage two' : 'stage'}, picture, h('div', {class: 'log'}, log.elements)), timeline.element);

  function seek(time, e, chosen) {
    screen?.seek(time);
    timeline.seek(Math.min(Math.max(time, start), end));
    log.mark(e ?? events.findLast(other => other.at <= time) ?? events[0], chosen);
  }

  // fit gives the stage the height that the window has left.
  const fit = () => element.style.setProperty('--room', `${Math.max(innerHeight - element.getBoundingClientRect().top - scrollY - 12, 280)}px`);
  return {element, start, end, seek, fit};
}

function exhibits(list) {
  const kind = line => ({'+': 'added', '-': 'removed', '@': 'quiet'})[line[0]] ?? false;
  return list.map(({title, text, diff}) => h('figure', null, h('figcaption', null, h('h3', null, title)),
    h('pre', null, diff ? text.split(/^/m).map(line => h('span', {class: kind(line)}, line)) : text)));
}

// telling returns the event whose screen best explains a decision: its dialog or failure, or else the end of its turn.
function telling(events, decision) {
  const matched = events.filter(e => decision?.events?.includes(e.seq) && e.phase !== 'finally'); // by then the client is gone
  const inPhase = events.filter(e => !decision?.phase || e.phase === decision.phase);
  const ends = inPhase.filter(e => e.type === 'turn.end' || e.type === 'failure');
  return matched.find(e => e.type === 'dialog') ?? ends.find(e => e.seq >= matched.at(-1)?.seq) ?? matched.at(-1) ?? ends.at(-1) ??
    inPhase.at(-1) ?? events.findLast(e => e.type === 'failure') ?? events.at(-1);
}

function decisions(decided, events, choose) {
  const most = 4;
  return table('decided', ['Measure', 'Outcome', 'Condition', 'Deciding events'], decided.map(d => {
    const matched = events.filter(e => d.events?.includes(e.seq));
    return [d.measure, outcomeOf(d), h('code', null, d.condition === 'true' ? 'no earlier condition held' : d.condition), [
      matched.slice(0, most).map(e => [h('button', {type: 'button', click: () => choose(e)}, `${e.type} ${e.at.toFixed(1)} s`), ' ']),
      matched.length > most && `and ${matched.length - most} more`,
    ]];
  }));
}

const outcomeOf = decision => outcome(index.measures.find(m => m.name === decision.measure), decision.outcome);
const decidedIn = attempt => mainFirst().flatMap(m => attempt.decided?.filter(d => d.measure === m.name) ?? []);

function standing(run, number, attempt) {
  if (attempt.status !== 'valid') return attempt.status ? `invalid, ${attempt.reason}` : 'not sealed';
  const [first] = decidedIn(attempt);
  return [first && [outcomeOf(first), ', '], number === run.attempt ? 'counts' : 'does not count'];
}

// pane shows one attempt of a run. Its keys name the fields of the address that hold the attempt and the event.
function pane(run, packed, keys, choose) {
  const asked = here()[keys.attempt];
  const number = packed.attempts[asked - 1] ? Number(asked) : run.attempt;
  const attempt = packed.attempts[number - 1] ?? {notes: [packed.problem ?? 'This run has not begun.']};
  const events = attempt.events ?? [];
  const decided = decidedIn(attempt);
  const view = events.length > 0 && stage(attempt, new Set(decided.flatMap(d => d.events ?? [])), choose);
  const linked = events.find(e => e.seq === Number(here()[keys.event]));
  const problems = [
    asked && Number(asked) !== number && `This run has no attempt ${asked}.${number ? ` This is attempt ${number}.` : ''}`,
    here()[keys.event] && !linked && `This page has no event ${here()[keys.event]} of this attempt.`,
    attempt.status === 'invalid' && `Invalid: ${attempt.reason}. ${attempt.detail}`,
  ];
  const linkTo = other => address({...here(), [keys.attempt]: other, ...noMoment});
  const element = h('article', {class: 'pane'},
    h('header', null,
      h('h1', {tabindex: -1}, spaced(run.id)),
      decided.length > 0 && h('p', {class: 'answer'}, `${decided[0].measure}: `, outcomeOf(decided[0])),
      packed.attempts.length > 1 && h('p', {class: 'tries'}, packed.attempts.map((a, i) =>
        h('a', {href: linkTo(i + 1), 'aria-current': i + 1 === number && 'page'}, `Attempt ${i + 1}: `, standing(run, i + 1, a)))),
      warnings([...problems.filter(Boolean), ...attempt.caveats ?? [], ...attempt.notes ?? []]),
      attempt.typing && h('div', {class: 'typing'}, exhibits(attempt.typing))),
    h('div', {class: 'pane-body'}, view.element,
      attempt.replay && attempt.output && exhibits(attempt.output),
      attempt.ending && h('section', {class: 'ending'}, h('h2', null, 'After the steps'), exhibits(attempt.ending)),
      decided.length > 0 && h('section', null, h('h2', null, 'Measures'), decisions(decided, events, choose)),
      h('p', {class: 'facts'}, [['Run', run.status], ...attempt.facts ?? []].map(([name, text]) => h('span', null, `${name} `, h('b', null, text))))));
  const compared = (attempt.talk ?? []).filter(remark => remark.key);
  return {element, view, keys, events, compared, linked, telling: view && telling(events, decided[0])};
}

// firstDifference finds where the conversations of two panes part. It returns each one's remark there, which is missing if
// it has ended, and each one's anchor: the event at which their clocks meet. If one only has more to tell than the
// other, they meet at the last that they share, and that one leads.
function firstDifference(panes) {
  const [a, b] = panes.map(p => p.compared);
  const at = (a.length > b.length ? a : b).findIndex((_, i) => a[i]?.key !== b[i]?.key);
  if (at < 0) return null;
  const eventOf = (p, i) => p.events.find(e => e.seq === p.compared[i]?.seq);
  const catchesUp = (p, other) => !other.compared[at] || p.compared.slice(at, at + 4).some(remark => remark.key === other.compared[at].key);
  const leader = panes.find((p, i) => p.compared[at] && catchesUp(p, panes[1 - i]));
  const anchors = panes.map(p => eventOf(p, leader ? at - 1 : at) ?? p.events[0]);
  return {remarks: [a[at], b[at]], anchors, leader, lead: leader && eventOf(leader, at)};
}

// runView shows one run, or two on one clock. The clock is the first run's, and the second is shifted to meet it.
async function runView(runs) {
  const packed = await Promise.all(runs.map(unpack));
  const keys = [{attempt: 'attempt', event: 'event'}, {attempt: 'attempt2', event: 'event2'}];
  const panes = runs.map((run, i) => pane(run, packed[i], keys[i], e => choose(panes[i], e)));
  const timed = panes.filter(p => p.view);
  const parting = timed.length === 2 && firstDifference(timed);
  timed.forEach((p, i) => {
    p.anchor = parting ? parting.anchors[i] : p.telling;
    if (timed.length === 2 && timed.every(other => other.linked)) p.anchor = p.linked;
    p.shift = p.anchor.shown - timed[0].anchor.shown;
  });
  const player = timed.length > 0 && controls(
    Math.min(...timed.map(p => p.view.start - p.shift)), Math.max(...timed.map(p => p.view.end - p.shift)),
    time => timed.forEach(p => p.view.seek(time + p.shift)),
    time => amend({...noMoment, t: time.toFixed(6)}));

  function show(p, e) {
    player.pause();
    player.seek(e.shown - p.shift);
    p.view.seek(e.shown, e, true);
  }

  function choose(p, e) {
    show(p, e);
    amend({...noMoment, [p.keys.event]: e.seq});
  }

  function shown() {
    timed.forEach(p => p.view.fit());
    const linked = timed.filter(p => p.linked);
    if (!player) return;
    if (Number.isFinite(parseFloat(here().t))) {
      player.seek(parseFloat(here().t));
    } else if (linked.length === 1) {
      show(linked[0], linked[0].linked);
    } else if (linked.length === 0 && parting?.leader) {
      show(parting.leader, parting.lead);
    } else {
      player.seek(timed[0].anchor.shown);
      timed.forEach(p => p.view.seek(p.anchor.shown, p.anchor, false));
    }
  }

  const [run, beside] = runs;
  const told = remark => remark ? `“${remark.title}”` : 'nothing more';
  return {heading: run.id, wide: true, shown, elements: [
    h('nav', null, home(), h('a', {href: address({cell: run.cell, measure: here().measure})}, `Runs of ${spaced(run.cell)}`), player.element, chooser(run, beside)),
    here().beside && !beside && warnings([`This report has no run ${here().beside} to set beside this one.`]),
    timed.length === 2 && h('p', {class: 'parting'}, parting
      ? `One clock runs both. They first differ at ${told(parting.remarks[0])} against ${told(parting.remarks[1])}.`
      : 'One clock runs both. They have the same prompts, calls, dialogs and words.'),
    h('div', {class: 'panes'}, panes.map(p => p.element)),
  ]};
}

function chooser(run, beside) {
  const select = h('select', {change: () => location.hash = address({...here(), beside: select.value, attempt2: '', ...noMoment})},
    h('option', {value: ''}, 'no other run'),
    index.runs.filter(other => other.attempts > 0).map(other => other.id).sort(new Intl.Collator('en', {numeric: true}).compare)
      .map(id => h('option', {value: id, selected: id === beside?.id && ''}, id === run.id ? `${id} (another attempt)` : id)));
  return h('label', null, 'Side by side with ', select);
}

