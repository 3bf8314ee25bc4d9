// What the operator can change about rooms.

import { get, request, roomPath } from "./api.js";
import { byId, element } from "./dom.js";
import { confirmFirst, openDialog } from "./forms.js";
import { count } from "./words.js";

const splitTags = (text) => text.split(",").map((tag) => tag.trim()).filter(Boolean);

export function createRoom() {
  openDialog("create-dialog", {}, async ({ name, topic, tags }) => {
    const room = await request("POST", "channels", { name, topic, tags: splitTags(tags) });
    location.hash = `rooms/${room.channel_id}`;
  });
}

export function editRoom(room) {
  const saved = { topic: room.topic, tags: room.tags.join(", ") };
  // Each change is announced in the room, so only real changes are sent.
  openDialog("edit-dialog", saved, async ({ topic, tags }) => {
    if (topic !== saved.topic) await request("PUT", roomPath(room.channel_id, "topic"), { topic });
    saved.topic = topic;
    if (tags === saved.tags) return;
    await request("PUT", roomPath(room.channel_id, "tags"), { tags: splitTags(tags) });
  });
}

export async function editMotd() {
  const { motd } = await get("motd");
  openDialog("motd-dialog", { motd }, (fields) => request("PUT", "motd", fields));
}

export function showMembers(members) {
  byId("members").replaceChildren(...members.map((nick) => element("li", "", nick)));
  openDialog("members-dialog");
}

/** `rooms` maps ids to names. */
export function deleteRooms(rooms, done) {
  const ids = [...rooms.keys()];
  const question = {
    title: `Delete ${count(ids.length, "room")}?`,
    items: [...rooms.values()],
    effect: "All their messages, members and tags are removed. This cannot be undone.",
    verb: "Delete for good",
  };
  confirmFirst(question, async () => {
    await request("DELETE", "channels", { ids });
    done(ids);
  });
}
