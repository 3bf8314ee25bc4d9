// How a message looks, in a room and on the bridge.

import { element } from "./dom.js";
import { dayAndClock } from "./words.js";

function time(moment) {
  const date = new Date(moment);
  const node = element("time", "", dayAndClock(moment));
  return Object.assign(node, { dateTime: date.toISOString(), title: date.toLocaleString() });
}

const hue = (nick) => [...nick].reduce((sum, letter) => (sum * 37 + letter.codePointAt(0)) % 360, 0);

export function spoken({ nick, moment, text, afterNick, afterTime }) {
  const avatar = element("span", "avatar", [...nick][0]);
  avatar.ariaHidden = "true";
  const row = element(
    "article",
    "message",
    avatar,
    element("header", "", element("bdi", "nick", nick), afterNick, time(moment), afterTime),
    element("p", "body", text),
  );
  row.style.setProperty("--hue", hue(nick));
  return row;
}

export function happened(text, moment) {
  return element("article", "message event", element("p", "body", text, time(moment)));
}
