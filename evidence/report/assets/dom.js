// Text from the evidence enters the page through h alone, as text nodes and attribute values.
function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name === 'style') Object.entries(value).forEach(([key, text]) => element.style.setProperty(key, text));
    else if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

function table(kind, header, rows) {
  return h('table', {class: `plain ${kind}`},
    h('thead', null, h('tr', null, header.map(name => h('th', {scope: 'col'}, name)))),
    h('tbody', null, rows.map(([first, ...rest]) =>
      h('tr', null, h('th', {scope: 'row'}, first), rest.map(cell => h('td', null, cell))))));
}

const warnings = texts => texts.length > 0 && h('ul', {class: 'warnings'}, texts.map(text => h('li', null, text)));
const address = fields => '#' + new URLSearchParams(Object.entries(fields).filter(([key, value]) => value || key === 'cases'));
const spaced = id => id.replaceAll('__', ' · ');
const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const home = () => h('a', {href: '#'}, `← ${document.querySelector('#overview h1').textContent}`);

// amend changes fields of the address, with no new entry in the history.
const amend = fields => history.replaceState(history.state, '', address({...here(), ...fields}));

const rounded = number => String(Math.abs(number) >= 100 ? Math.round(number) : Number(number.toPrecision(3)));

// outcome shows a measure's value. A number is rounded, and its title is exact.
function outcome(measure, value) {
  if (measure.numeric && Number.isFinite(parseFloat(value))) return h('b', {title: value}, `${rounded(Number(value))} ${measure.unit}`.trim());
  return h('b', {class: `outcome colour-${index.colours[value]}`}, value);
}

// mainFirst returns the measures, led by the one that the address names.
const mainFirst = () => index.measures.toSorted((a, b) => (b.name === here().measure) - (a.name === here().measure));

