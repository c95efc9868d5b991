// Fields for Terraform variables: rows, and the JSON editor.
const { editor: editorUrl, editorMode } = document.querySelector("script[data-editor]").dataset;
let rowsAdded = 0;

function focusFirst(container) {
  const inputs = container.querySelectorAll("input, select:not(.node-mode), textarea, button");
  [...inputs].find((input) => input.checkVisibility())?.focus();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-variable]");
  if (!button) return;
  const node = button.closest(".node");
  const action = button.dataset.variable;
  if (action === "open") {
    node.querySelector(".node-mode").value = "";
    focusFirst(node.querySelector(".node-body") ?? node);
  } else if (action === "add") {
    const template = button.parentElement.querySelector(":scope > template");
    const list = button.parentElement.querySelector(":scope > ol");
    list.insertAdjacentHTML("beforeend", template.innerHTML.replaceAll(template.dataset.placeholder, `n${++rowsAdded}`));
    focusFirst(list.lastElementChild);
  } else {
    button.closest("li").remove();
    node.querySelector(':scope > .node-body > [data-variable="add"]').focus();
  }
});

function loadScript(src) {
  return new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src, onload })));
}

// The editor is large, so only a page that needs it loads it.
let editorLoaded;
async function addEditor(textarea) {
  delete textarea.dataset.json;
  await (editorLoaded ??= loadScript(editorUrl).then(() => loadScript(editorMode)));
  const box = Object.assign(document.createElement("div"), { className: "node-editor" });
  textarea.after(box);
  textarea.hidden = true;
  const editor = ace.edit(box, {
    value: textarea.value,
    placeholder: textarea.placeholder,
    minLines: 3,
    maxLines: 30,
    tabSize: 2,
    wrap: true,
    useWorker: false,
    showPrintMargin: false,
    showFoldWidgets: false,
    highlightActiveLine: false,
    // With this, Enter goes into the editor and Escape leaves it, so Tab never traps anyone.
    enableKeyboardAccessibility: true,
    textInputAriaLabel: textarea.labels[0].textContent,
  });
  editor.session.setMode("ace/mode/json");
  editor.renderer.setScrollMargin(6, 6);
  editor.session.on("change", () => (textarea.value = editor.getValue()));
  textarea.labels[0].addEventListener("click", () => editor.focus());
}

const addEditors = () => document.querySelectorAll("textarea[data-json]").forEach(addEditor);
addEditors();
htmx.onLoad(addEditors);
document.querySelector(".variable.has-errors")?.scrollIntoView({ block: "center" });
