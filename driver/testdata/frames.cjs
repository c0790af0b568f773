// Usage: node frames.cjs NAME.cast...
// Writes NAME.frames.jsonl: each distinct screen that xterm.js shows for 0.2 s or longer, and the last one.
const fs = require('node:fs');
const {Terminal} = require('@xterm/headless');
const {Unicode11Addon} = require('@xterm/addon-unicode11');

const settled = 0.2; // seconds

function rowsOf(terminal) {
  const buffer = terminal.buffer.active;
  const rows = Array.from({length: terminal.rows}, (_, y) => buffer.getLine(buffer.baseY + y).translateToString().replace(/ +$/, ''));
  while (rows.at(-1) === '') rows.pop();
  return rows;
}

async function framesOf(cast) {
  const [header, ...events] = fs.readFileSync(cast, 'utf8').trim().split('\n').map(line => JSON.parse(line));
  const terminal = new Terminal({cols: header.width, rows: header.height, allowProposedApi: true});
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = '11';
  const output = events.filter(([, kind]) => kind === 'o');
  const frames = [];
  for (const [i, [time, , data]] of output.entries()) {
    await new Promise(done => terminal.write(data, done));
    const next = output[i + 1]?.[0] ?? Infinity;
    if (next - time < settled || terminal.modes.synchronizedOutputMode) continue;
    const rows = rowsOf(terminal);
    if (rows.join('\n') !== frames.at(-1)?.rows.join('\n')) frames.push({time, rows});
  }
  return frames;
}

for (const cast of process.argv.slice(2)) {
  framesOf(cast).then(frames =>
    fs.writeFileSync(cast.replace(/cast$/, 'frames.jsonl'), frames.map(frame => JSON.stringify(frame) + '\n').join('')));
}
