// Text only ever enters the page as text nodes and attribute values, never as markup.

export const byId = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const shown = new WeakMap();

// update replaces an element's children only if what they show has changed, so that focus, a
// selection or an open menu survives the other refreshes.
export function update(element, content, makeChildren) {
  const key = JSON.stringify(content);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  element.replaceChildren(...makeChildren());
}

// choices keeps a row of buttons, of which one is pressed. Options are [value, label].
export function choices(element, options, current, choose) {
  update(element, options.map(([value]) => value), () => options.map(([value]) => html("button", { value })));
  options.forEach(([value, label], i) => {
    const button = element.children[i];
    update(button, label, () => [label]);
    button.setAttribute("aria-pressed", value === current);
    button.onclick = () => choose(value);
  });
}
