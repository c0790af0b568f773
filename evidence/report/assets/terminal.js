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
      'width': `${cells}ch`,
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
    wanted.forEach((line, row) => line !== drawn[row] && draw(row));
    const [, row, col] = frames[next - 1] ?? [0, -1, -1];
    cursor.hidden = row < 0 || row >= rows;
    Object.assign(cursor.style, {top: `${1.2 * row}em`, left: `${col}ch`});
  }

  const screen = h('div', {class: 'screen', style: {'--cols': cols}}, elements, cursor);
  return {seek, element: h('div', {class: 'terminal', role: 'group', 'aria-label': 'Terminal', tabindex: 0}, screen)};
}

// controls plays the seconds from start to end, and tells onSeek of each.
function controls(start, end, onSeek) {
  const button = h('button', {type: 'button', click: () => playing ? pause() : play()}, 'Play');
  const slider = h('input', {
    type: 'range', min: start, max: end, step: 'any', 'aria-label': 'Time', input: () => seek(slider.valueAsNumber),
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

  function play() {
    if (now >= end) seek(start);
    button.textContent = 'Pause';
    let last = performance.now();
    playing = requestAnimationFrame(function tick() {
      const passed = performance.now() - last;
      last += passed;
      seek(now + speed.value * passed / 1000);
      if (now < end && button.isConnected) playing = requestAnimationFrame(tick);
      else pause();
    });
  }

  return {seek, pause, element: h('div', {class: 'controls'}, button, slider, clock, speed)};
}

