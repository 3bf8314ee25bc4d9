// The open room: its heading, its log and the operator's field.

import { complaint, request, roomPath } from "./api.js";
import { composer } from "./composer.js";
import { byId, element, setText, showList } from "./dom.js";
import { editRoom, showMembers } from "./room-dialogs.js";
import { RoomLog } from "./room-log.js";
import { count } from "./words.js";

let log;

const addressTo = composer(byId("room-composer"), async (room, message) => {
  await request("POST", roomPath(room, "messages"), { message });
  if (room !== log.room) return;
  if (byId("latest").hidden) log.changed();
  else showLatest();
});

function showLatest() {
  history.replaceState(null, "", `#rooms/${log.room}`); // it may have named a search result
  openRoom(log.room);
}

byId("latest").onclick = () => {
  showLatest();
  byId("room-log").focus();
};

function showHeading(name, topic = "", tags = []) {
  setText(byId("room-name"), name);
  setText(byId("room-topic"), topic);
  showList(byId("room-tags"), tags, (tag) => element("span", "tag", tag));
}

function onPage({ channel, members }) {
  showHeading(channel.name, channel.topic, channel.tags);
  setText(byId("room-error"), "");
  setText(byId("show-members"), count(members.length, "member"));
  byId("room-actions").hidden = false;
  byId("show-members").onclick = () => showMembers(members);
  byId("edit-room").onclick = () => editRoom(channel);
}

function onError(error) {
  const gone = error.status === 404;
  if (gone) byId("room-actions").hidden = true;
  setText(byId("room-error"), gone ? "This room no longer exists." : complaint(error));
}

export function openRoom(room, around) {
  if (room !== log?.room) {
    showHeading("");
    byId("room-actions").hidden = true;
  }
  log?.close();
  log = new RoomLog(room, around, { onPage, onError });
  byId("latest").hidden = true;
  addressTo(room);
}

export function roomChanged(room) {
  if (!room || room === log.room) log.changed();
}
