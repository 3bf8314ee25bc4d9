// A message on the bridge: where it goes, its state, and what can be done about it.

import { request } from "./api.js";
import { element } from "./dom.js";
import { confirmFirst } from "./forms.js";
import { spoken } from "./message.js";

const STATES = {
  preparing: ["warn", "Stored. A download, a transcript or the rest of it is awaited."],
  waiting: ["warn", "Stored, and not yet given to the agent."],
  pushed: ["warn", "Pushed to the agent, which has not confirmed it."],
  confirmed: ["good", "The agent has it."],
  dropped: ["", "Given up. It will not be delivered."],
  queued: ["warn", "Waiting to be sent."],
  sent: ["good", "Sent."],
  failed: ["bad", "It could not be sent."],
};

export function drawMessage(message, changed) {
  const inbound = "from" in message;
  const [tone, title] = STATES[message.state];
  const row = spoken({
    nick: (inbound ? message.sender || message.from : message.session) || "Courier",
    moment: message.ts,
    text: message.text,
    afterNick: element("span", "muted", `→ ${inbound ? message.session || "no session" : message.to}`),
    afterTime: Object.assign(element("span", `badge ${tone}`, message.state), { title }),
  });
  for (const file of [message.file, message.files].flat().filter(Boolean)) {
    row.append(element("p", "detail-line", `File: ${file}`));
  }
  const error = element("p", "error", message.error);
  const buttons = message.actions.map((action) => actionButton(message, action, error, changed));
  row.append(error);
  if (buttons.length) row.append(element("div", "buttons", ...buttons));
  return row;
}

function actionButton(message, action, error, changed) {
  const act = () => request("POST", `bridge/messages/${message.id}/${action}`).then(changed);
  const question = {
    title: "Drop this message?",
    items: [message.text.slice(0, 300)],
    effect: "Courier stops trying to deliver it.",
    verb: "Drop message",
  };
  const button = element("button", "", action === "drop" ? "Drop" : "Retry");
  button.dataset.focus = `${message.id}/${action}`;
  button.onclick = () => {
    if (action === "drop") confirmFirst(question, act);
    else act().catch((failure) => error.replaceChildren(failure.message));
  };
  return button;
}
