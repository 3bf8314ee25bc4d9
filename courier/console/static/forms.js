// Submitting forms. A failure shows in the form and leaves its fields as they are.

import { byId, element } from "./dom.js";

export function onSubmit(form, action) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    showError(form, "");
    try {
      await action(Object.fromEntries(new FormData(form)));
    } catch (error) {
      showError(form, error.message);
    } finally {
      form.ariaBusy = null;
    }
  };
}

export function showError(form, words) {
  form.querySelector(".error")?.replaceChildren(words);
}

/** Opens a dialog with `values` in its fields. It closes once `action` has succeeded. */
export function openDialog(id, values = {}, action = () => {}) {
  const dialog = byId(id);
  const form = dialog.querySelector("form");
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  showError(form, "");
  form.querySelector("[value=close]").onclick = () => dialog.close();
  onSubmit(form, async (fields) => {
    await action(fields);
    dialog.close();
    form.reset();
  });
  dialog.showModal();
}

export function confirmFirst({ title, items, effect, verb }, action) {
  byId("confirm-title").textContent = title;
  byId("confirm-items").replaceChildren(...items.map((item) => element("li", "", item)));
  byId("confirm-effect").textContent = effect;
  byId("confirm").textContent = verb;
  openDialog("confirm-dialog", {}, action);
}
