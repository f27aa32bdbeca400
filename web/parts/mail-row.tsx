import type { JSX } from "preact";
import { titleOf } from "../state/titles.ts";
import { Importance, type Parent } from "./layout.tsx";
import { Avatar } from "./names.tsx";
import { When } from "./time.tsx";

interface MailRowProps extends Parent {
  href: string;
  mail: { id: number; from: string; subject: string; importance: string };
  ts: string;
  badge?: JSX.Element | false;
}

/** One line of a list of mail. Its children go under the subject. */
export function MailRow({ href, mail, ts, badge, children }: MailRowProps): JSX.Element {
  return (
    <li>
      <a class="row" href={href}>
        <Avatar name={mail.from} />
        <div class="grow">
          <b>{titleOf(mail)}</b> <Importance of={mail.importance} /> {badge}
          <p class="soft">{children}</p>
        </div>
        <When ts={ts} />
      </a>
    </li>
  );
}
