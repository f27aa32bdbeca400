import type { ProjectRecord } from "../contract/call.ts";

const IDS_PER_PROJECT = 2 ** 32;
/** With more, a key would pass the largest whole number that JavaScript can hold. */
const MOST_PROJECTS = 2 ** 21;

/** The keys from `low` to `high`, both included. */
export interface KeyRange {
  low: number;
  high: number;
}

export const EVERY_KEY: KeyRange = { low: 0, high: Number.MAX_SAFE_INTEGER };

/** Read from the highest down, keys give the oldest project first, and its newest message first. */
export function keyOf(projectId: number, messageId: number): number {
  return (MOST_PROJECTS - projectId) * IDS_PER_PROJECT + messageId;
}

export function projectIdOf(key: number): number {
  return MOST_PROJECTS - Math.floor(key / IDS_PER_PROJECT);
}

export function messageIdOf(key: number): number {
  return key % IDS_PER_PROJECT;
}

export function keysOf(projectId: number): KeyRange {
  return { low: keyOf(projectId, 0), high: keyOf(projectId, IDS_PER_PROJECT - 1) };
}

export function databaseOf(env: Env, { historyBinding }: ProjectRecord): D1Database {
  const database = env[historyBinding as `HISTORY${string}`];
  if (!database) throw new Error(`The Worker has no D1 binding ${historyBinding}.`);
  return database;
}

/** Asking the directory which of them a workspace uses would read a row for each of its projects. */
export function everyDatabase(env: Env): D1Database[] {
  return Object.entries(env).flatMap(([name, binding]) =>
    name.startsWith("HISTORY") && typeof binding?.prepare === "function" ? [binding] : [],
  );
}
