// terminal draws a replay. It interprets no escape code: a frame only says which rows become which lines.
function terminal({rows, cols, styles, lines, frames}) {
  const elements = Array.from({length: rows}, () => h('div'));
  const cursor = h('i', {hidden: ''});
  const drawn = new Array(rows).fill(0);
  const wanted = new Array(rows).fill(0);
  let next = 0;

  function span({fg = '#e6e6e6', bg, bold, dim, italic, underline, inverse}, cells, text) {
    if (inverse) [fg, bg] = [bg ?? '#0c0d0f', fg];
    return h('span', {style: {
      '--cells': cells,
      'color': dim ? `${fg}99` : fg,
      'background': bg ?? '',
      'font-weight': bold ? 'bold' : '',
      'font-style': italic ? 'italic' : '',
      'text-decoration': underline ? 'underline' : '',
    }}, text);
  }

  function draw(row) {
    const line = lines[wanted[row]];
    elements[row].replaceChildren();
    for (let i = 0; i < line.length; i += 3) elements[row].append(span(styles[line[i]], line[i + 1], line[i + 2]));
    elements[row].classList.toggle('rule', !/[\p{L}\p{N}]/u.test(elements[row].textContent));
    drawn[row] = wanted[row];
  }

  function seek(time) {
    if (next > 0 && frames[next - 1][0] > time) {
      next = 0;
      wanted.fill(0);
    }
    for (; next < frames.length && frames[next][0] <= time; next++) {
      const frame = frames[next];
      for (let i = 3; i < frame.length; i += 2) wanted[frame[i]] = frame[i + 1];
    }
    const changed = [...wanted.keys()].filter(row => wanted[row] !== drawn[row]);
    changed.forEach(draw);
    if (changed.length > 0) showLastRow();
    const [, row, col] = frames[next - 1] ?? [0, -1, -1];
    cursor.hidden = row < 0 || row >= rows;
    Object.assign(cursor.style, {top: `${1.2 * row}em`, left: `${col}ch`});
  }

  // Clients ask at the foot of what they have drawn, and the box may be lower than the screen.
  function showLastRow() {
    const last = elements.findLast(row => row.textContent.trim()) ?? elements[0];
    element.scrollTop = last.offsetTop + last.offsetHeight + 20 - element.clientHeight;
  }

  const element = h('div', {class: 'terminal', role: 'group', 'aria-label': 'Terminal', tabindex: 0},
    h('div', {class: 'screen', style: {'--cols': cols}}, elements, cursor));
  return {seek, element};
}

// controls plays the seconds from start to end, and tells onSeek of each. It tells onRest where the reader has stopped.
function controls(start, end, onSeek, onRest) {
  const button = h('button', {type: 'button', click: () => playing ? rest() : play()}, 'Play');
  const slider = h('input', {
    type: 'range', min: start, max: end, step: 'any', 'aria-label': 'Time', input: () => seek(slider.valueAsNumber), change: () => onRest(now),
  });
  const speed = h('select', {'aria-label': 'Speed'}, [1, 4, 16].map(factor => h('option', {value: factor}, `${factor}×`)));
  const clock = h('output', {'aria-live': 'off'});
  let now = start, playing = 0;

  function seek(time) {
    now = Math.min(Math.max(time, start), end);
    slider.value = now;
    slider.ariaValueText = clock.value = `${now.toFixed(2)} s`;
    onSeek(now);
  }

  function pause() {
    cancelAnimationFrame(playing);
    playing = 0;
    button.textContent = 'Play';
  }

  function rest() {
    pause();
    onRest(now);
  }

  function play() {
    if (now >= end) seek(start);
    button.textContent = 'Pause';
    let last = performance.now();
    playing = requestAnimationFrame(function tick() {
      const passed = performance.now() - last;
      last += passed;
      seek(now + speed.value * passed / 1000);
      if (!button.isConnected) return;
      if (now < end) playing = requestAnimationFrame(tick);
      else rest();
    });
  }

  return {seek, pause, element: h('div', {class: 'controls'}, button, slider, clock, speed)};
}

