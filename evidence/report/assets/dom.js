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
const address = fields => '#' + new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
const spaced = id => id.replaceAll('__', ' · ');

