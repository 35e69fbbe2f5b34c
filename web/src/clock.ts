// The server's time, since a browser's own clock may be wrong.

import { Store, useStore } from "./store";

let ahead = 0;
const ticks = new Store(0);
setInterval(() => ticks.set(ticks.value + 1), 1000);

export function setServerTime(time: string): void {
  ahead = Date.parse(time) - Date.now();
}

export function serverNow(): number {
  return Date.now() + ahead;
}

/** Has the component drawn again every second. */
export function useNow(): number {
  useStore(ticks);
  return serverNow();
}
