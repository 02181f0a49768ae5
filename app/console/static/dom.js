// Builds nodes. A string always becomes text: nothing in the console parses markup.

/** `el("a.quiet", {href, onclick}, "text", node)`. Children may be lists, null or false. */
export function el(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = contents[0]?.constructor === Object ? contents.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return fill(node, contents);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((each) => each != null && each !== false));
  return node;
}

export const joined = (nodes, separator) =>
  nodes.flatMap((node, place) => (place ? [separator, node] : [node]));
