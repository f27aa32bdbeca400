import { useRef, useState } from "preact/hooks";
import { type Failure, toFailure } from "./failure.ts";

const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 12;

export interface Action {
  busy: boolean;
  failure: Failure | undefined;
  run(work: () => unknown): Promise<void>;
}

/** Something the reader asked for. It runs once at a time, and keeps its failure to show. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; failure?: Failure }>({ busy: false });
  // Not the state, which changes only when the component is drawn again.
  const running = useRef(false);
  async function run(work: () => unknown): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, failure: toFailure(error) });
    }
    running.current = false;
  }
  return { busy: state.busy, failure: state.failure, run };
}

/**
 * The first click of a double click can remove a row or open a dialog, which puts another button
 * under the pointer. This drops the second click then. A double tap is known by its time and place.
 */
export function dropStrayClicks(): void {
  let first: { click: MouseEvent; button: Element } | undefined;
  function check(click: MouseEvent): void {
    const button = click.target instanceof Element && click.target.closest("button");
    // A key press also makes a click, with a `detail` of 0.
    if (!button || click.detail === 0) return;
    const isDouble =
      click.detail > 1 ||
      (first &&
        click.timeStamp - first.click.timeStamp < DOUBLE_CLICK_MS &&
        Math.hypot(click.x - first.click.x, click.y - first.click.y) < DOUBLE_CLICK_PIXELS);
    if (first && isDouble && button !== first.button) {
      click.preventDefault();
      click.stopPropagation();
    } else {
      first = { click, button };
    }
  }
  addEventListener("click", check, { capture: true });
}
