// Making and placing elements. Text only ever enters as text nodes, so a label cannot become markup.

export const $ = (id) => document.getElementById(id);

// element("p.muted", { title: "…" }, "text", child). The properties are optional; null and false children are left out.
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(made, children.shift());
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

// A button that a double click presses once: its second click may land on whatever has taken the button's place.
export const button = (selector, act, ...children) =>
  element(`button${selector}`, { type: "button", onclick: (event) => event.detail < 2 && act() }, ...children);

// Text that is the same is left alone, since a screen reader reads out each change. Empty text hides the element.
export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
  $(id).hidden = !text;
}

const signatures = new WeakMap();

// Show an element for each item. One whose signature is unchanged stays, and so keeps its focus and its pictures.
export function showList(parent, items, signatureOf, make) {
  const old = new Map([...parent.children].map((child) => [signatures.get(child), child]));
  const wanted = items.map((item, place) => {
    const signature = JSON.stringify(signatureOf(item, place));
    const child = old.get(signature) ?? make(item, place);
    old.delete(signature);
    signatures.set(child, signature);
    return child;
  });
  for (const child of old.values()) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

// Shapes over a picture, each given by its corners in the coordinates of the SVG element's view box.
export function polygon(corners, className) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "polygon");
  made.setAttribute("points", corners.join(" "));
  made.setAttribute("class", className);
  return made;
}

// Make a button open a file input, and pass on what is chosen as files.js's items.
export function chooseFiles(buttonId, inputId, take) {
  $(buttonId).onclick = () => $(inputId).click();
  $(inputId).onchange = ({ target }) => {
    const items = [...target.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
    target.value = "";
    if (items.length) take(items);
  };
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Ask in a dialog. It resolves to the key of the choice, or to "" on Cancel, which has the focus to begin with.
export function ask(title, text, choices, danger = false) {
  const dialog = $("question");
  setText("question-title", title);
  setText("question-text", text);
  const cancel = button("", () => dialog.close(""), "Cancel");
  cancel.autofocus = true;
  const others = Object.entries(choices).map(([key, words]) =>
    button(danger ? ".danger" : ".primary", () => dialog.close(key), words),
  );
  $("question-choices").replaceChildren(cancel, ...others);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => dialog.open || resolve(dialog.returnValue)));
}
