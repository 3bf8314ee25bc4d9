// The Rooms view, at #rooms/ROOM/MESSAGE.

import { openRoom, roomChanged } from "./room.js";
import { LOBBY, markOpen, refreshList } from "./room-list.js";
import { watchRooms } from "./stream.js";

export function show([room, message]) {
  markOpen(room || LOBBY);
  openRoom(room || LOBBY, Number(message) || undefined);
}

export function watch() {
  refreshList();
  return watchRooms((room) => {
    refreshList();
    roomChanged(room);
  });
}
