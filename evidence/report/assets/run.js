const laneNames = ['Steps', 'Prompts', 'Dialogs', 'MCP', 'Model', 'System'];
const laneColour = lane => `colour-${[4, 0, 1, 2, 5, 3][laneNames.indexOf(lane)]}`;

// lanes draws the events against time. The list of events offers the same to the keyboard.
function lanes(events, deciding, start, end, choose) {
  const share = seconds => `${100 * seconds / (end - start || 1)}%`;
  const phases = events.filter(e => e.type === 'phase');
  const playhead = h('div', {class: 'playhead'});
  const element = h('div', {'aria-hidden': 'true'},
    h('div', {class: 'lanes'},
      phases.length > 0 && h('div', {class: 'lane'}, h('span', null, 'Phases'), phases.map((e, i) =>
        h('b', {class: 'phase', title: e.phase, style: {left: share(e.at - start), width: share((phases[i + 1]?.at ?? end) - e.at)}}, e.phase))),
      laneNames.filter(lane => lane !== 'System' || events.some(e => e.lane === lane)).map(lane =>
        h('div', {class: `lane ${laneColour(lane)}`}, h('span', null, lane), events.filter(e => e.lane === lane).map(e =>
          h('button', {
            type: 'button', tabindex: -1, title: `${e.type} ${e.summary}`, class: deciding.has(e.seq) && 'deciding',
            style: {left: share(e.at - start)}, click: () => choose(e),
          })))),
      playhead),
    h('p', {class: 'legend'}, h('span', null, `${start.toFixed(1)} s`), deciding.size > 0 && h('span', null, '◆ decided an outcome'),
      h('span', null, `${end.toFixed(1)} s`)));
  return {element, seek: time => playhead.style.left = share(time - start)};
}

// eventList is one stop for the Tab key; the arrow keys move within it.
function eventList(events, deciding, choose) {
  const buttons = new Map(events.map(e => [e, h('button', {type: 'button', tabindex: -1, click: () => choose(e)},
    h('span', {class: 'at'}, e.at.toFixed(2)),
    deciding.has(e.seq) ? h('span', {role: 'img', 'aria-label': 'decided an outcome'}, '◆') : h('span'),
    h('span', {class: `type ${laneColour(e.lane)}`}, e.type), h('span', null, e.summary))]));
  const element = h('ol', {class: 'events', 'aria-label': 'Events', keydown}, [...buttons.values()].map(button => h('li', null, button)));
  let current, fields;

  function keydown(key) {
    const at = events.indexOf(current);
    const e = events[{ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: events.length - 1}[key.key]];
    if (!e) return;
    key.preventDefault();
    choose(e);
    buttons.get(e).focus({preventScroll: true});
  }

  function mark(e, open) {
    if (e === current && !open) return;
    buttons.get(current)?.removeAttribute('aria-current');
    buttons.get(current)?.setAttribute('tabindex', -1);
    fields?.remove();
    const button = buttons.get(current = e);
    button.setAttribute('aria-current', 'true');
    button.tabIndex = 0;
    if (open && e.fields.length > 0) {
      button.after(fields = h('dl', null, e.fields.map(([name, text]) => [h('dt', null, name), h('dd', null, text)])));
    }
    const {offsetTop, offsetHeight} = button.parentElement;
    if (offsetTop < element.scrollTop || offsetTop + offsetHeight > element.scrollTop + element.clientHeight) {
      element.scrollTop = offsetTop - element.clientHeight / 3;
    }
  }

  return {element, mark};
}

// stage joins an attempt's terminal, timeline and events on one clock.
function stage({events, replay}, deciding, onChoose) {
  const start = events[0].at;
  const end = Math.max(events.at(-1).at, replay?.frames.at(-1)[0] ?? 0);
  const screen = replay && terminal(replay);
  const timeline = lanes(events, deciding, start, end, choose);
  const list = eventList(events, deciding, choose);
  let chosen;
  const player = controls(start, end, time => {
    screen?.seek(time);
    timeline.seek(time);
    list.mark(chosen ?? events.findLast(e => e.at <= time), Boolean(chosen));
  });

  function show(e) {
    player.pause();
    chosen = e;
    player.seek(e.shown);
    chosen = null;
  }

  function choose(e) {
    show(e);
    onChoose(e);
  }

  const element = h('div', {class: 'stage'},
    screen?.element, h('div', {class: 'log'}, player.element, timeline.element, list.element));
  return {element, show, choose};
}

// telling returns the event whose screen best explains a decision: its dialog or failure, or else the end of its turn.
function telling(events, decision) {
  const matched = events.filter(e => decision?.events?.includes(e.seq));
  const inPhase = events.filter(e => !decision?.phase || e.phase === decision.phase);
  const ends = inPhase.filter(e => e.type === 'turn.end' || e.type === 'failure');
  return matched.find(e => e.type === 'dialog') ?? ends.find(e => e.seq >= matched.at(-1)?.seq) ?? matched.at(-1) ?? ends.at(-1) ??
    inPhase.at(-1) ?? events.findLast(e => e.type === 'failure') ?? events.at(-1);
}

function decisions(decided, events, choose) {
  const most = 4;
  return table('decided', ['Measure', 'Outcome', 'Condition', 'Deciding events'], decided.map(d => {
    const matched = events.filter(e => d.events?.includes(e.seq));
    return [d.measure, h('b', null, d.outcome), h('code', null, d.condition === 'true' ? 'no earlier condition held' : d.condition), [
      matched.slice(0, most).map(e => [h('button', {type: 'button', click: () => choose(e)}, `${e.type} ${e.at.toFixed(1)} s`), ' ']),
      matched.length > most && `and ${matched.length - most} more`,
    ]];
  }));
}

function standing(run, number, {status, reason}) {
  if (status === 'valid') return number === run.attempt ? 'counts' : 'valid, does not count';
  return status ? `invalid, ${reason}` : 'not sealed';
}

// pane shows one attempt of a run. Its place names the attempt and the event, and makes addresses with others.
function pane(run, packed, place) {
  const number = packed.attempts[place.attempt - 1] ? Number(place.attempt) : run.attempt;
  const attempt = packed.attempts[number - 1] ?? {notes: [packed.problem ?? 'This run has not begun.']};
  const events = attempt.events ?? [];
  const decided = [place.measure, ...index.measures.filter(name => name !== place.measure)]
    .flatMap(name => attempt.decided?.filter(d => d.measure === name) ?? []);
  const [main, others] = decided.length > 2 ? [decided.slice(0, 1), decided.slice(1)] : [decided, []];
  const view = events.length > 0 && stage(attempt, new Set(decided.flatMap(d => d.events ?? [])), e =>
    history.replaceState(null, '', place.address(number, e.seq)));
  const invalid = attempt.status === 'invalid' ? [`Invalid: ${attempt.reason}. ${attempt.detail}`] : [];
  const element = h('article', {class: 'pane'},
    h('header', null,
      h('h1', {tabindex: -1}, spaced(run.id)),
      h('p', {class: 'facts'}, [['Run', run.status], ...attempt.facts ?? []].map(([name, text]) =>
        h('span', null, `${name} `, h('b', null, text)))),
      packed.attempts.length > 1 && h('p', {class: 'tries'}, packed.attempts.map((a, i) =>
        h('a', {href: place.address(i + 1), 'aria-current': i + 1 === number && 'page'}, `Attempt ${i + 1}: ${standing(run, i + 1, a)}`))),
      warnings([...invalid, ...attempt.caveats ?? [], ...attempt.notes ?? []]),
      main.length > 0 && decisions(main, events, view.choose),
      others.length > 0 && h('details', null, h('summary', null, `${others.length} more measures`), decisions(others, events, view.choose))),
    h('div', {class: 'pane-body'}, view.element));
  const first = events.find(e => e.seq === Number(place.event)) ?? telling(events, decided[0]);
  return {element, shown: () => view && view.show(first)};
}

