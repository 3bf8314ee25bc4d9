// The field under a log. Each addressee has a draft, which stays until the hub has taken it.

import { onSubmit, showError } from "./forms.js";

/** Returns a function that turns the field to an addressee, or hides it when given none. */
export function composer(form, send) {
  const field = form.querySelector("textarea");
  const draftKey = (name) => `courier.${form.id}.${name}`;
  const draftOf = (name) => sessionStorage.getItem(draftKey(name)) ?? "";
  let addressee;

  field.oninput = () => sessionStorage.setItem(draftKey(addressee), field.value);
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };

  onSubmit(form, async () => {
    const [to, text] = [addressee, field.value];
    if (!text.trim()) return;
    await send(to, text);
    // What was typed while the request was under way is the next draft.
    const draft = draftOf(to);
    sessionStorage.setItem(draftKey(to), draft.startsWith(text) ? draft.slice(text.length) : draft);
    if (to === addressee) field.value = draftOf(to);
  });

  return (name) => {
    form.hidden = !name;
    if (name === addressee) return;
    addressee = name;
    field.value = draftOf(name);
    showError(form, "");
  };
}
