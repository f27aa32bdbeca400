/** Resolves on Ctrl-C, SIGTERM or SIGHUP, none of which then ends the process by itself. */
export function toldToStop(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      // Miniflare's own handlers exit at once, before workerd has let go of the port.
      process.removeAllListeners(signal);
      // Not `once`: Ctrl-C arrives from the terminal, and again from each parent that forwards it.
      process.on(signal, () => resolve());
    }
    // A parent that opened a channel to us can't forward SIGKILL, but its death closes the channel.
    process.on("disconnect", resolve);
    if (process.connected === false) resolve();
  });
}
