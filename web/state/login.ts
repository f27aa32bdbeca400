import { signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { AgentMail, AgentMailError, type Result } from "../../client/index.ts";
import type * as access from "../../contract/access.ts";

export const OVERSEER: typeof access.OVERSEER = "overseer";

const STORED_KEY = "agent-mail.key";

export interface Login {
  client: AgentMail;
  health: Result<"health_check">;
  /** May make and revoke keys. */
  isAdmin: boolean;
  /** May act as the overseer, which an admin key bound to another agent may not. */
  isOverseer: boolean;
}

/** A browser that blocks site data throws on any use of storage. The page then forgets on reload. */
export function withStorage<Value>(use: () => Value): Value | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

function storedKey(): string | undefined {
  return (
    withStorage(() => sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY)) ??
    undefined
  );
}

export const currentKey = signal(storedKey());
/** Why the page signed itself out. */
export const signOutReason = signal<string | undefined>(undefined);

export function signOut(reason?: string): void {
  withStorage(() => {
    localStorage.removeItem(STORED_KEY);
    sessionStorage.removeItem(STORED_KEY);
  });
  signOutReason.value = reason;
  currentKey.value = undefined;
}

export function signIn(key: string, remember: boolean): void {
  signOut();
  withStorage(() => (remember ? localStorage : sessionStorage).setItem(STORED_KEY, key));
  currentKey.value = key;
}

/** Signing out in one tab signs out the others that share its key. */
addEventListener("storage", ({ key }) => {
  if (key === STORED_KEY || key === null) currentKey.value = storedKey();
});

export async function openLogin(token: string): Promise<Login> {
  // Anything else can't go in a header, which would look like a server that does not answer.
  if (!/^[!-~]+$/.test(token)) {
    const message = "A key has only ASCII characters, and no spaces.";
    throw new AgentMailError({ code: "UNAUTHENTICATED", message, retryable: false, details: {} });
  }
  const client = new AgentMail({ url: location.origin, token, retries: 2 });
  const health = await client.call("health_check", {});
  const isAdmin = health.role === "admin";
  const isOverseer = isAdmin && (health.agent ?? OVERSEER).toLowerCase() === OVERSEER;
  return { client, health, isAdmin, isOverseer };
}

export interface Failure {
  code?: AgentMailError["code"];
  message: string;
  retryable: boolean;
}

/** Words an error for the reader. One that says the key is no good also signs the page out. */
export function toFailure(error: unknown): Failure {
  if (!(error instanceof AgentMailError)) {
    return { message: error instanceof Error ? error.message : String(error), retryable: false };
  }
  if (error.code !== "UNAUTHENTICATED") return error;
  const message = "That key is unknown or revoked.";
  if (currentKey.peek()) signOut(message);
  return { message, retryable: false };
}

export const LoginContext = createContext<Login | undefined>(undefined);

export function useLogin(): Login {
  const login = useContext(LoginContext);
  if (!login) throw new Error("useLogin is for views behind the sign-in.");
  return login;
}
