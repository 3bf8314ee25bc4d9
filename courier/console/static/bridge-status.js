// The side of the Bridge view: queues, sessions and health.

import { byId, element, entry, showList } from "./dom.js";

export function showStatus(status, open) {
  const { queued = 0, unconfirmed = 0, unrouted = 0 } = status.queues;
  const traffic = [
    {
      href: "#bridge/recent",
      name: "Recent messages",
      note: "Every session and transport",
      current: open.page === "recent",
    },
    {
      href: "#bridge/stuck",
      name: "Not delivered",
      note: `${queued} queued · ${unconfirmed} unconfirmed · ${unrouted} unrouted`,
      current: open.page === "stuck",
    },
  ];
  showList(byId("traffic-links"), traffic, entry);
  showList(byId("sessions"), status.sessions.map((one) => describeSession(one, open)), entry);
  showList(byId("health"), describeHealth(status), healthItem);
}

function describeSession({ name, kind, folder, state, unread }, open) {
  const running = state === "running";
  return {
    href: `#bridge/session/${encodeURIComponent(name)}`,
    name,
    note: `${kind} · ${folder}`,
    aside: running && unread ? `${unread} unread` : state,
    tone: running && !unread ? "good" : "warn",
    current: name === open.session,
  };
}

function describeHealth({ settings, trouble, transports, relays, ledger }) {
  return [
    ...[...settings.problems, ...trouble].map((words) => ({ words })),
    ...Object.entries(transports).map(([name, words]) => ({ name, words })),
    ...relays.map(({ name, health, queued }) => ({
      name: `relay ${name}`,
      words: queued ? `${health} · ${queued} queued` : health,
    })),
    ledger === "ok" ? { name: "ledger", words: ledger } : { words: ledger },
  ];
}

function healthItem({ name, words }) {
  if (!name) return element("li", "problem", words);
  return element("li", "", element("strong", "", name), element("span", "muted", words));
}
