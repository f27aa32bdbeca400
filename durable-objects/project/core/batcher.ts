/**
 * Lets calls that arrive together run in one turn of the event loop, which is cheaper than a turn
 * each. Their writes share one sync to disk, though each still has its own transaction.
 */
export class CallBatcher {
  #turn: Promise<void> | undefined;

  /** Resolves once the calls that have already arrived have had the chance to join. */
  join(): Promise<void> {
    this.#turn ??= scheduler.wait(0).then(() => {
      this.#turn = undefined;
    });
    return this.#turn;
  }
}
