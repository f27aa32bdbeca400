import { effect, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { isToken } from "../../client/address.ts";
import { AgentMail, AgentMailError, type Result, type Sending } from "../../client/index.ts";
import { OVERSEER } from "../../contract/access.ts";

import { markChanged, newCache } from "./cache.ts";
import { setClock } from "./clock.ts";
import { BAD_KEY, toFailure } from "./failure.ts";
import { withStorage } from "./storage.ts";
import { timedFetch } from "./timed-fetch.ts";
import { announce } from "./toast.ts";

const STORED_KEY = "agent-mail.key";
/** The device keeps the time of its last sign-out, and each tab the one that it signed in after. */
const SIGNED_OUT = "agent-mail.signed-out";

/** A quiet view makes no other request, and so would not learn that its key was revoked. */
const KEY_CHECK_MS = 30_000;

export interface Login {
  client: AgentMail;
  health: Result<"health_check">;
  /** May make and revoke keys. */
  isAdmin: boolean;
  /** May act as the overseer, which an admin key bound to another agent may not. */
  isOverseer: boolean;
}

function storedKey(): string | undefined {
  return withStorage(() => {
    const signedOutAt = localStorage.getItem(SIGNED_OUT);
    if (signedOutAt && signedOutAt !== sessionStorage.getItem(SIGNED_OUT)) {
      sessionStorage.clear();
      sessionStorage.setItem(SIGNED_OUT, signedOutAt);
    }
    return sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY) ?? undefined;
  });
}

export const currentKey = signal(storedKey());
/** Why the page signed itself out. */
export const signOutReason = signal<string | undefined>(undefined);
/** True while the key of a sign-in link is being tried. */
export const isTryingLink = signal(false);

/** The answers that belong to no project. */
export const workspaceCache = newCache();

effect(() => {
  currentKey.value;
  workspaceCache.clear();
});

/** Leaves no key and no draft in any tab. One that is asleep or closed finds out when it is back. */
export function signOut(): void {
  withStorage(() => {
    localStorage.removeItem(STORED_KEY);
    sessionStorage.clear();
    localStorage.setItem(SIGNED_OUT, String(Date.now()));
  });
  currentKey.value = storedKey();
}

/** Forgets a key that the server refused, and only that one: other tabs may be using another. */
function dropKey(key: string): void {
  withStorage(() => {
    for (const storage of [localStorage, sessionStorage]) {
      if (storage.getItem(STORED_KEY) === key) storage.removeItem(STORED_KEY);
    }
  });
  if (currentKey.peek() !== key) return;
  signOutReason.value = BAD_KEY;
  currentKey.value = undefined;
}

export function signIn(key: string, remember: boolean): void {
  withStorage(() => {
    sessionStorage.removeItem(STORED_KEY);
    (remember ? localStorage : sessionStorage).setItem(STORED_KEY, key);
  });
  signOutReason.value = undefined;
  currentKey.value = key;
}

/** A link may be old, so its key replaces the stored one only once the server has accepted it. */
export async function signInByLink(key: string): Promise<void> {
  isTryingLink.value = true;
  try {
    await openLogin(key);
    signIn(key, true);
  } catch (error) {
    if (toFailure(error).code !== "UNAUTHENTICATED") signIn(key, false);
    else if (currentKey.peek()) announce("That link no longer works. You are still signed in.");
    else signOutReason.value = BAD_KEY;
  }
  isTryingLink.value = false;
}

addEventListener("storage", ({ key }) => {
  if (key === STORED_KEY || key === SIGNED_OUT || key === null) currentKey.value = storedKey();
});
// Back can bring a page out of the browser's memory, where it heard of no sign-out.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

/** Asks whether the key still works, and what time it is. */
async function checkHealth(client: AgentMail): Promise<Login["health"]> {
  const health = await client.call("health_check", {});
  setClock(health.now_ts);
  return health;
}

export async function openLogin(token: string): Promise<Login> {
  if (!isToken(token)) {
    dropKey(token);
    const code = "UNAUTHENTICATED";
    throw new AgentMailError({ code, message: BAD_KEY, retryable: false, details: {} });
  }
  async function fetch(url: string, init: Sending): Promise<Response> {
    const response = await timedFetch(url, init);
    if (response.status === 401) dropKey(token);
    return response;
  }
  const client = new AgentMail({ url: location.origin, token, retries: 1, fetch });
  const health = await checkHealth(client);
  const isAdmin = health.role === "admin";
  const isOverseer = isAdmin && (health.agent ?? OVERSEER).toLowerCase() === OVERSEER;
  return { client, health, isAdmin, isOverseer };
}

export const LoginContext = createContext<Login | undefined>(undefined);

export function useLogin(): Login {
  const login = useContext(LoginContext);
  if (!login) throw new Error("useLogin is for views behind the sign-in.");
  return login;
}

/**
 * The only request that the page repeats unprompted. Any call checks the key, so a view of projects
 * or keys, which have no socket, asks for its list instead.
 */
export function useKeyCheck(): void {
  const { client } = useLogin();
  useEffect(() => {
    function check(): void {
      if (document.hidden) return;
      const lists = workspaceCache.getQueryCache().findAll({ type: "active" });
      if (lists.some(({ meta }) => meta)) markChanged(workspaceCache, ["directory"]);
      // A refused key signs the page out, and the feed says if the server is away.
      else Promise.allSettled([checkHealth(client)]);
    }
    const timer = setInterval(check, KEY_CHECK_MS);
    addEventListener("focus", check);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", check);
    };
  }, [client]);
}
