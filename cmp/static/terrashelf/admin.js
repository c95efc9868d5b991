// Fields that depend on a choice. The server draws the first state; this follows changes.
document.addEventListener("change", ({ target: { form } }) => {
  for (const slot of form?.querySelectorAll("[data-shown-when]") ?? []) {
    const conditions = Object.entries(JSON.parse(slot.dataset.shownWhen));
    slot.hidden = !conditions.every(([name, values]) => values.includes(form.elements[name].value));
  }
});

// Rows that can be added, removed and reordered.
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-row]");
  if (!button) return;
  const rows = button.closest("[data-rows]");
  const row = button.closest("li");
  const action = button.dataset.row;
  if (action === "add") {
    const list = rows.querySelector("ol");
    list.append(rows.querySelector("template").content.cloneNode(true));
    list.lastElementChild.querySelector("input, select").focus();
  } else if (action === "remove") {
    row.remove();
    rows.querySelector('[data-row="add"]').focus();
  } else if (action === "up" && row.previousElementSibling) {
    // The neighbour moves, so that the button keeps the focus.
    row.after(row.previousElementSibling);
  } else if (action === "down" && row.nextElementSibling) {
    row.before(row.nextElementSibling);
  }
});

// A secret parameter's value is hidden as it is typed.
document.addEventListener("input", ({ target }) => {
  if (!target.matches(".row-name")) return;
  const known = [...(target.list?.options ?? [])].find((option) => option.value === target.value.trim());
  target.closest("li").querySelector("textarea").classList.toggle("is-secret", known?.dataset.secret === "");
});

function setUpEditor(widget) {
  const { editor } = widget;
  const slot = widget.closest(".slot");
  const label = slot.querySelector("label");
  // With this, Enter goes into the editor and Escape leaves it, so Tab never traps anyone.
  editor.setOptions({ enableKeyboardAccessibility: true, showFoldWidgets: false, displayIndentGuides: false });
  editor.setOption("textInputAriaLabel", label.textContent);
  editor.session.setMode("ace/mode/json");
  editor.renderer.setScrollMargin(6, 6);
  label.addEventListener("click", () => editor.focus());
  editor.session.on("change", () => htmx.trigger(document.body, "map-edited"));

  const problems = [...slot.querySelectorAll(".invalid-feedback")]
    .map((message) => message.textContent.match(/^Line (\d+), column (\d+): (.*)/s))
    .filter(Boolean)
    .map(([, line, column, text]) => ({ row: line - 1, column: column - 1, text, type: "error" }));
  if (!problems.length) return;
  editor.session.setAnnotations(problems);
  editor.session.once("change", () => {
    editor.session.clearAnnotations();
    slot.classList.remove("has-errors");
  });
  editor.gotoLine(problems[0].row + 1, problems[0].column);
  editor.focus();
}

// After django-ace's own handler, which makes the editors.
addEventListener("load", () => {
  document.querySelectorAll(".django-ace-widget").forEach(setUpEditor);
  const forgetful = '.slot:not([hidden]) :is([type="password"], [type="file"], .is-secret)';
  for (const note of document.querySelectorAll("[data-if-forgetful]")) note.hidden = !document.querySelector(forgetful);
});
