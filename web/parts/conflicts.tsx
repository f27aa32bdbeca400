import type { JSX } from "preact";
import type { Row } from "../../client/index.ts";
import { extentOf } from "../../contract/changes-brief.ts";
import { type List, useList } from "../state/paging.ts";
import { Item } from "./attention-rows.tsx";
import { WriteButton } from "./compose.tsx";
import { DismissButton } from "./dismissals.tsx";
import { ListCard } from "./layout.tsx";
import { Name } from "./names.tsx";

type FileConflicts = Row<"list_conflicts">;
type Side = FileConflicts["conflicts"][number]["between"][number];

export function useConflicts(): List<FileConflicts> {
  return useList("list_conflicts", { limit: 20 });
}

function Author({ side: { agent, branch, state } }: { side: Side }): JSX.Element {
  return (
    <>
      {agent ? <Name name={agent} /> : "someone"}{" "}
      <span class="soft">
        ({state}
        {branch && `${state === "merged" ? " into" : " on"} ${branch}`})
      </span>
    </>
  );
}

export function ConflictRow({ file }: { file: FileConflicts }): JSX.Element {
  const certain = file.conflicts.some((conflict) => conflict.certain);
  const sides = file.conflicts.flatMap(({ between }) => between);
  const authors = new Set(sides.flatMap(({ agent }) => agent ?? []));
  const branches = new Set(
    sides.flatMap(({ branch, state }) => (state !== "merged" && branch) || []),
  );
  return (
    <Item
      tone={certain ? "warn" : "neutral"}
      label={certain ? "Conflict" : "May conflict"}
      action={
        <>
          {[...authors].map((agent) => (
            <WriteButton key={agent} to={agent} subject={`A conflict in ${file.path}`} />
          ))}
          <DismissButton branches={[...branches]} />
        </>
      }
    >
      {file.conflicts.map(({ between: [first, second], lines, certain }) => (
        <p key={`${first?.checkout} ${second?.checkout}`}>
          {first && <Author side={first} />} and {second && <Author side={second} />} both changed{" "}
          {certain && lines && `${extentOf(lines)} of `}
          <code>{file.path}</code>
          {!certain && ". The first has to pull before their lines can be compared."}
        </p>
      ))}
    </Item>
  );
}

export function Conflicts(): JSX.Element {
  return (
    <ListCard
      title="Heading for a merge conflict"
      list={useConflicts()}
      empty="No two checkouts are known to have changed the same lines."
    >
      {(file) => <ConflictRow key={file.path} file={file} />}
    </ListCard>
  );
}
