import { homedir } from "node:os";
import { relative } from "node:path";
import { isInside } from "../checkout/disk.ts";
import { isActionable } from "../system/exit.ts";
import { print, warn } from "../terminal/print.ts";
import type { SetupRecord } from "./record.ts";
import { SettingsFile } from "./settings-file.ts";
import type { Step } from "./steps.ts";

export interface Run {
  dryRun: boolean;
  /** Gains what each step learns of its file. */
  record: SetupRecord;
  /** The checkout, if the files are its own and not the person's. */
  top?: string;
}

export function shortPath(path: string): string {
  return isInside(homedir(), path) ? `~/${relative(homedir(), path)}` : path;
}

const VERBS = { create: "Created", update: "Updated", remove: "Removed" };

async function take(step: Step, { dryRun, record, top }: Run, name: string): Promise<boolean> {
  const file = new SettingsFile(step.path, top);
  const { text, changes = [], before } = step.revise(file.text, record.files[step.path]);
  if (text === file.text || (text === "" && file.text === undefined)) return false;
  const verb = text === undefined ? "remove" : file.text === undefined ? "create" : "update";
  const subject = step.what ? `${name}: ${step.what}` : name;
  if (dryRun) {
    print([`Would ${verb} ${subject}`, ...changes].join("\n  "));
    return true;
  }
  if (text === undefined) {
    file.remove((folder) =>
      top ? folder !== top : record.folders.some((made) => isInside(made, folder)),
    );
  } else {
    const made = await file.save(text);
    if (made) record.folders.push(made);
  }
  if (before) record.files[step.path] = before;
  print(`${VERBS[verb]} ${subject}`);
  return true;
}

/** Takes each step, and says what it changed. A file with a fault is left, and the rest go on. */
export async function takeSteps(steps: Step[], run: Run) {
  const outcome = { changed: 0, left: 0 };
  for (const step of steps) {
    const name = run.top ? relative(run.top, step.path) : shortPath(step.path);
    try {
      if (await take(step, run, name)) outcome.changed++;
    } catch (error) {
      if (!isActionable(error)) throw error;
      warn(`Left ${name} as it was: ${error.message.replace(/\.$/, "")}.`);
      outcome.left++;
    }
  }
  return outcome;
}
