// Signing in, and choosing the view that the address names.

import { forgetToken, get, hub, keepToken, token } from "./api.js";
import * as bridge from "./bridge.js";
import { byId } from "./dom.js";
import { onSubmit, showError } from "./forms.js";
import * as rooms from "./rooms.js";

const VIEWS = { rooms, bridge };
let view;
let watched;
let stopWatching;

function route() {
  const [first, ...place] = location.hash.slice(1).split("/");
  const wanted = first === "bridge" ? first : "rooms";
  const shown = token() ? wanted : null;
  byId("sign-in").hidden = Boolean(shown);
  byId("views").hidden = byId("sign-out").hidden = !shown;
  for (const name of Object.keys(VIEWS)) {
    byId(name).hidden = name !== shown;
    byId(name).classList.toggle("opened", place.length > 0);
    byId(`${name}-link`).ariaCurrent = name === shown ? "page" : null;
  }
  view = VIEWS[shown];
  view?.show(place.map(decodeURIComponent));
  watchWhileVisible();
  if (!shown) byId("sign-in").elements.token.focus();
}

// A browser has six connections to a host, so the streams of hidden tabs would starve the rest.
function watchWhileVisible() {
  const wanted = document.hidden ? undefined : view;
  if (wanted === watched) return;
  stopWatching?.();
  watched = wanted;
  stopWatching = wanted?.watch();
}

function signOut() {
  forgetToken();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  route();
}

function takeTokenFromLink() {
  const given = new URLSearchParams(location.search).get("token");
  if (!given) return;
  keepToken(given);
  history.replaceState(null, "", location.pathname + location.hash);
}

const REFUSED = "The hub refused this token.";

onSubmit(byId("sign-in"), async (fields) => {
  keepToken(fields.token.trim());
  await get("motd").catch((error) => {
    throw error.status === 401 ? new Error(REFUSED) : error;
  });
  byId("sign-in").reset();
  route();
});

hub.addEventListener("reachable", () => (byId("unreachable").hidden = true));
hub.addEventListener("unreachable", () => (byId("unreachable").hidden = false));
hub.addEventListener("refused", () => {
  byId("unreachable").hidden = true;
  if (!token()) return;
  signOut();
  showError(byId("sign-in"), REFUSED);
});
byId("sign-out").onclick = signOut;
addEventListener("hashchange", route);
// Widening a phone's window uncovers a log that has not been filled.
matchMedia("(max-width: 720px)").onchange = route;
document.addEventListener("visibilitychange", watchWhileVisible);

takeTokenFromLink();
route();
