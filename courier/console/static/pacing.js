// Keeping background requests in order.

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `work` one call at a time. All calls that come meanwhile make one more run. */
export function oneAtATime(work, pauseMs = 0) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await sleep(pauseMs);
      }
    } finally {
      running = false;
    }
  };
}
