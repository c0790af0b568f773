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

// reveal scrolls a list, and not the page, until an item is in view.
function reveal(list, {offsetTop, offsetHeight}) {
  if (offsetTop < list.scrollTop || offsetTop + offsetHeight > list.scrollTop + list.clientHeight) {
    list.scrollTop = offsetTop - Math.max(list.clientHeight - offsetHeight, 0) / 2;
  }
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
    current = e;
    const button = buttons.get(e);
    button.setAttribute('aria-current', 'true');
    button.tabIndex = 0;
    if (open && e.fields.length > 0) {
      fields = h('dl', null, e.fields.map(([name, text]) => [h('dt', null, name), h('dd', null, text)]));
      button.after(fields);
    }
    reveal(element, button.parentElement);
  }

  return {element, mark};
}

// conversation lists the remarks. Those on the client's own requests are folded, each series into one line.
function conversation(talk, eventOf, deciding, choose) {
  const element = h('ol', {class: 'talk', 'aria-label': 'Conversation'});
  const items = new Map();
  const body = remark => [
    h('button', {type: 'button', click: () => choose(eventOf(remark))},
      h('b', null, deciding.has(remark.seq) && '◆ ', remark.title), ' ',
      h('span', null, remark.usage && `${remark.usage} · `, `${eventOf(remark).at.toFixed(1)} s`)),
    remark.text && h('pre', null, remark.text),
  ];
  let fold, current;
  for (const remark of talk) {
    if (remark.kind !== 'side') {
      fold = null;
      items.set(eventOf(remark), element.appendChild(h('li', {class: remark.kind}, body(remark))));
    } else if (fold) {
      fold.firstChild.append(`, ${remark.title}`);
      fold.append(h('div', null, body(remark)));
    } else {
      fold = h('details', null, h('summary', null, `The client's own requests: ${remark.title}`), h('div', null, body(remark)));
      element.append(h('li', {class: 'side'}, fold));
    }
  }

  // mark shows the remark of an event or, if it has none, the last one before it.
  function mark(e) {
    current?.removeAttribute('aria-current');
    current = items.get(e) ?? items.get([...items.keys()].findLast(other => other.at <= e.at));
    current?.setAttribute('aria-current', 'true');
    if (current) reveal(element, current);
  }

  return {element, mark, has: e => items.has(e)};
}

// logbook offers the conversation and the events, one at a time.
function logbook({events, talk = []}, deciding, choose) {
  const bySeq = new Map(events.map(e => [e.seq, e]));
  const lists = {
    Conversation: conversation(talk, remark => bySeq.get(remark.seq), deciding, choose),
    Events: eventList(events, deciding, choose),
  };
  const tabs = Object.keys(lists).map(name => h('button', {type: 'button', click: () => open(name)}, name));
  let shown, current;

  function open(name) {
    shown = lists[name];
    tabs.forEach(tab => tab.ariaPressed = tab.textContent === name);
    Object.values(lists).forEach(list => list.element.hidden = list !== shown);
    if (current) shown.mark(current, true);
  }

  // mark follows the clock. An event that the reader chose is shown even if it is no part of the conversation.
  function mark(e, chosen) {
    if (e === current && !chosen) return;
    current = e;
    if (chosen && !lists.Conversation.has(e)) open('Events');
    else shown.mark(e, chosen);
  }

  open(talk.length > 0 ? 'Conversation' : 'Events');
  return {mark, elements: [h('p', {class: 'tabs'}, tabs), lists.Conversation.element, lists.Events.element]};
}

