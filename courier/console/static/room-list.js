// The list of rooms, with its search, tag filter and selection.

import { complaint, get } from "./api.js";
import { byId, element, entry, setText, showList } from "./dom.js";
import { oneAtATime } from "./pacing.js";
import { createRoom, deleteRooms, editMotd } from "./room-dialogs.js";
import { dayOrClock } from "./words.js";

export const LOBBY = "lobby";

const selected = new Map();
let selecting = false;
let chosenTag = "";
let openId;
let known = { rooms: [], tags: [], found: [] };

export const refreshList = oneAtATime(async () => {
  const text = byId("search").value.trim();
  try {
    const [listed, { tags }, found] = await Promise.all([
      get("channels", { query: text, tag: chosenTag }),
      get("tags"),
      text ? get("search", { text }) : { channels: [] },
    ]);
    known = { rooms: listed.channels, tags: tags.map(({ tag }) => tag), found: found.channels };
    byId("found").hidden = !text;
    setText(byId("list-error"), "");
    draw();
  } catch (error) {
    setText(byId("list-error"), complaint(error));
  }
}, 300);

export function markOpen(id) {
  openId = id;
  draw();
}

function draw() {
  // A chosen tag that no room has any more stays, or the filter could not be lifted.
  const tags = [...known.tags, chosenTag].filter(Boolean);
  showList(byId("tag-filter"), tags.map((tag) => [tag, tag === chosenTag]), tagButton);
  showList(byId("room-list"), known.rooms.map(describeRoom), roomEntry);
  showList(byId("matches"), known.found.flatMap(describeMatches), entry);
  setText(byId("select-rooms"), selecting ? "Done" : "Select");
  setText(byId("delete-rooms"), selected.size ? `Delete ${selected.size}` : "Delete");
  byId("delete-rooms").disabled = !selected.size;
  byId("delete-rooms").hidden = !selecting;
  byId("new-room").hidden = selecting;
}

function tagButton([tag, chosen]) {
  const button = element("button", "tag", tag);
  button.dataset.focus = tag;
  button.ariaPressed = String(chosen);
  button.onclick = () => {
    chosenTag = chosen ? "" : tag;
    draw();
    refreshList();
  };
  return button;
}

const describeRoom = (room) => ({
  id: room.channel_id,
  href: `#rooms/${room.channel_id}`,
  name: room.name,
  note: room.topic,
  aside: room.last_activity_at ? dayOrClock(room.last_activity_at) : "",
  current: room.channel_id === openId,
  selecting,
});

const describeMatches = (room) =>
  room.top_matches.map((match) => ({
    href: `#rooms/${room.channel_id}/${match.message_id}`,
    name: room.name,
    note: `${match.nick}: ${match.snippet}`,
    aside: dayOrClock(match.created_at),
  }));

function roomEntry(room) {
  const item = entry(room);
  if (!room.selecting) return item;
  const box = Object.assign(element("input"), {
    type: "checkbox",
    ariaLabel: `Select ${room.name}`,
    checked: selected.has(room.id),
    disabled: room.id === LOBBY,
  });
  box.dataset.focus = room.id;
  box.onchange = () => {
    if (box.checked) selected.set(room.id, room.name);
    else selected.delete(room.id);
    draw();
  };
  item.prepend(box);
  return item;
}

function toggleSelecting() {
  selecting = !selecting;
  selected.clear();
  draw();
}

byId("search").oninput = refreshList;
byId("new-room").onclick = createRoom;
byId("select-rooms").onclick = toggleSelecting;
byId("edit-motd").onclick = () =>
  editMotd().catch((error) => setText(byId("list-error"), complaint(error)));
byId("delete-rooms").onclick = () =>
  deleteRooms(selected, (ids) => {
    toggleSelecting();
    refreshList();
    if (ids.includes(openId)) location.hash = "rooms";
  });
