import { effect, signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { Row } from "../../client/index.ts";
import { OVERSEER } from "../../contract/access.ts";
import { useFeed } from "./feed.ts";
import { useLogin } from "./login.ts";
import { type List, useList } from "./paging.ts";
import { messageHref } from "./route.ts";
import { titleOf } from "./titles.ts";

const MOST_COUNTED = 20;

export const viewTitle = signal("");
/** How much of the overseer's mail is unread, such as `3` or `20+`. Empty if none is. */
export const unreadCount = signal("");

effect(() => {
  const count = unreadCount.value && `(${unreadCount.value}) `;
  document.title = `${count}${viewTitle.value && `${viewTitle.value} · `}Agent Mail`;
});

/** Browsers offer notifications only over HTTPS or on loopback. */
export const notifications = signal(
  isSecureContext && "Notification" in window ? Notification.permission : "denied",
);

export async function allowNotifications(): Promise<string> {
  notifications.value = await Notification.requestPermission();
  return notifications.value === "granted"
    ? "New mail to you will be announced while this tab is open."
    : "The browser did not allow notifications.";
}

function notify(title: string, options: NotificationOptions, address: string): void {
  try {
    const shown = new Notification(title, options);
    shown.onclick = () => {
      focus();
      location.hash = address;
      shown.close();
    };
  } catch {
    // Chrome on Android grants the permission, and then lets only a service worker use it.
    notifications.value = "denied";
  }
}

/** The newest of the overseer's unread mail. */
export function useUnread(): List<Row<"fetch_inbox">> {
  return useList(
    "fetch_inbox",
    { agent_name: OVERSEER, unread_only: true, limit: MOST_COUNTED },
    { whileHidden: true, skip: !useLogin().isOverseer },
  );
}

/** Keeps `unreadCount` current, in a hidden tab too, and announces what arrives while nobody looks. */
export function useMailAlerts(): void {
  const { project } = useFeed();
  const { value: unread, more } = useUnread();
  const newestId = useRef<number | undefined>(undefined);

  useEffect(() => {
    if (!unread) return;
    unreadCount.value = unread.length > 0 ? `${unread.length}${more ? "+" : ""}` : "";
    const knownId = newestId.current ?? Number.POSITIVE_INFINITY;
    newestId.current = Math.max(newestId.current ?? 0, unread[0]?.id ?? 0);
    if (notifications.value !== "granted" || (!document.hidden && document.hasFocus())) return;
    const fresh = unread.filter(({ id, importance }) => id > knownId && importance !== "low");
    const [message] = fresh;
    if (!message) return;
    const others = fresh.length > 1 ? `\nand ${fresh.length - 1} more` : "";
    // With the same tag, several tabs on one project show a single notification.
    const options = { body: titleOf(message) + others, tag: `${project.slug} ${message.id}` };
    notify(`${message.from} in ${project.slug}`, options, messageHref(message));
  }, [unread]);

  useEffect(
    () => () => {
      unreadCount.value = "";
    },
    [],
  );
}
