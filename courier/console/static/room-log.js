// A room's messages: an unbroken stretch of its history, which grows at either end.

import { get, roomPath } from "./api.js";
import { atBottom, byId, keepEndInView, toBottom } from "./dom.js";
import { happened, spoken } from "./message.js";
import { oneAtATime } from "./pacing.js";

const NEAR_PX = 300;
const MOST_ROWS = 1000;
const log = byId("room-log");
keepEndInView(log);

function draw({ id, kind, nick, body, created_at }) {
  const row =
    kind === "message"
      ? spoken({ nick, moment: created_at, text: body })
      : happened(kind === "join" ? `${nick} joined` : body, created_at);
  row.dataset.id = id;
  return row;
}

const idOf = (row) => Number(row?.dataset.id ?? 0);

export class RoomLog {
  #started = false;
  #closed = false;
  #hasOlder = true;
  #hasNewer = true;
  #reachedEnd = false;

  /** Starts at the message `around`, or at the end. `onPage` gets every answer of the hub. */
  constructor(room, around, { onPage, onError }) {
    Object.assign(this, { room, around, onPage });
    this.fill = oneAtATime(() => this.#fill().catch((error) => this.#closed || onError(error)), 50);
    log.replaceChildren();
    log.onscroll = this.fill;
    this.fill();
  }

  close() {
    this.#closed = true;
    log.onscroll = null;
  }

  changed() {
    this.#hasNewer = true;
    this.fill();
  }

  async #fill() {
    if (!this.#started) await this.#start();
    // A hidden log has no height, so it would always seem to need more.
    if (this.#closed || !log.clientHeight) return;
    const below = log.scrollHeight - log.scrollTop - log.clientHeight;
    if (this.#hasNewer && below < NEAR_PX) await this.#addNewer();
    if (this.#hasOlder && log.scrollTop < NEAR_PX) await this.#addOlder();
    if (!this.#closed) byId("latest").hidden = atBottom(log);
  }

  async #page(query) {
    const page = await get(roomPath(this.room, "messages"), query);
    if (this.#closed) throw new Error("Another room is open now.");
    this.onPage(page);
    return page.messages.map(draw);
  }

  async #start() {
    log.append(...(await this.#page({ before: this.around && this.around + 1 })));
    this.#started = true;
    toBottom(log);
    if (!this.around) return;
    const found = log.lastChild;
    await this.#addNewer();
    found?.classList.add("found");
    found?.scrollIntoView({ block: "center" });
  }

  async #addNewer() {
    this.#hasNewer = false; // before the request, so that news that comes during it counts
    const rows = await this.#page({ after: idOf(log.lastChild) }).catch((error) => {
      this.#hasNewer = true;
      throw error;
    });
    if (!rows.length) {
      this.#reachedEnd = true;
      return;
    }
    // Someone who reads on from a search result must not be carried to the end.
    const follow = atBottom(log) && (this.#reachedEnd || !this.around);
    log.append(...rows);
    if (follow) {
      for (; log.childElementCount > MOST_ROWS; this.#hasOlder = true) log.firstChild.remove();
      toBottom(log);
    }
    this.changed(); // only an empty page means the end
  }

  async #addOlder() {
    if (!log.firstChild) return;
    const rows = await this.#page({ before: idOf(log.firstChild) });
    const fromBottom = log.scrollHeight - log.scrollTop;
    this.#hasOlder = rows.length > 0;
    log.prepend(...rows);
    log.scrollTop = log.scrollHeight - fromBottom;
    this.fill();
  }
}
