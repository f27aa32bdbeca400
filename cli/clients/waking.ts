import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { userFolder } from "../system/environment.ts";

// Claude Code is woken only if a variable that it does not document says that a person is there.
// If a new version drops that variable, the hooks leave a mark for `doctor` to report.

function markPath(): string {
  return join(userFolder("state"), "claude-cannot-be-woken");
}

export function noteWaking(works: boolean): void {
  if (works) {
    rmSync(markPath(), { force: true });
    return;
  }
  mkdirSync(userFolder("state"), { recursive: true, mode: 0o700 });
  writeFileSync(markPath(), "");
}

export function isWakingBroken(): boolean {
  return existsSync(markPath());
}
