import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { POSTMASTER } from "../../contract/access.ts";
import { recipientsOf } from "../state/changes.ts";
import { type Mail, useAgents, useWaits } from "../state/lists.ts";
import { useList } from "../state/paging.ts";
import { Card, counted, Empty, Loaded } from "./layout.tsx";
import { hueOf, initialsOf } from "./names.tsx";

const WIDTH = 500;
const HEIGHT = 320;
const NODE_RADIUS = 21;
const MOST_NODES = 10;
const LONGEST_LABEL = 15;

interface Point {
  x: number;
  y: number;
}

interface Edge {
  from: string;
  to: string;
  count: number;
}

const HUB: Point = { x: WIDTH / 2, y: HEIGHT / 2 };

/** The edge of the newest message comes first. */
function edgesOf(mail: Mail[]): Edge[] {
  const edges = new Map<string, Edge>();
  for (const sent of mail) {
    const { from } = sent;
    for (const to of recipientsOf(sent)) {
      if (from === POSTMASTER || from === to) continue;
      const key = `${from} ${to}`;
      edges.set(key, { from, to, count: (edges.get(key)?.count ?? 0) + 1 });
    }
  }
  return [...edges.values()];
}

/** The busiest names, in the alphabet's order so that they keep their places as counts change. */
function placesOf(names: string[], edges: Edge[]): Map<string, Point> {
  const traffic = new Map(names.map((name) => [name, 0]));
  for (const { from, to, count } of edges) {
    for (const name of [from, to]) traffic.set(name, (traffic.get(name) ?? 0) + count);
  }
  const shown = [...traffic]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_NODES)
    .map(([name]) => name)
    .sort();
  return new Map(
    shown.map((name, at) => {
      const angle = Math.PI * (1 + (2 * at) / shown.length);
      return [name, { x: HUB.x + 190 * Math.cos(angle), y: HUB.y + 112 * Math.sin(angle) }];
    }),
  );
}

function toward(from: Point, to: Point, distance: number): string {
  const share = distance / Math.hypot(to.x - from.x, to.y - from.y);
  return `${from.x + (to.x - from.x) * share} ${from.y + (to.y - from.y) * share}`;
}

/** Bent to its own right, so that the two directions between a pair stay apart. */
function curve(from: Point, to: Point, bend: number): string {
  const share = bend / Math.hypot(to.x - from.x, to.y - from.y);
  const control = {
    x: (from.x + to.x) / 2 - (to.y - from.y) * share,
    y: (from.y + to.y) / 2 + (to.x - from.x) * share,
  };
  return `M${toward(from, control, NODE_RADIUS + 3)}Q${control.x} ${control.y} ${toward(to, control, NODE_RADIUS + 9)}`;
}

function Node({
  name,
  x,
  y,
  point,
}: Point & { name: string; point(name?: string): void }): JSX.Element {
  // Long names tend to differ at the end, as reviewer-1 and reviewer-2 do.
  const label =
    name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 6)}…${name.slice(-5)}` : name;
  const isQueue = name.startsWith("queue:");
  const side = 2 * NODE_RADIUS;
  return (
    <g
      class={isQueue ? "node queue" : "node"}
      style={hueOf(name)}
      transform={`translate(${x} ${y})`}
      onPointerEnter={() => point(name)}
      onPointerLeave={() => point()}
    >
      <rect
        x={-NODE_RADIUS}
        y={-NODE_RADIUS}
        width={side}
        height={side}
        rx={isQueue ? 9 : NODE_RADIUS}
      />
      <text class="initials" y="5">
        {initialsOf(name)}
      </text>
      <text class="label" y={y < HUB.y - 1 ? -NODE_RADIUS - 8 : NODE_RADIUS + 17}>
        {label}
      </text>
    </g>
  );
}

function Picture({ mail }: { mail: Mail[] }): JSX.Element {
  const names = useAgents().value?.map(({ name }) => name) ?? [];
  const waits = useWaits().value ?? [];
  const [pointed, setPointed] = useState<string>();
  const edges = edgesOf(mail);
  const places = placesOf(names, edges);
  const path = (from: string, to: string, bend: number): string | undefined => {
    const [start, end] = [places.get(from), places.get(to)];
    return start && end && curve(start, end, bend);
  };
  const drawn = edges.filter(({ from, to }) => places.has(from) && places.has(to));
  const busiest = Math.max(4, ...drawn.map(({ count }) => count));
  const told = ({ from, to, count }: Edge): string =>
    `${from} to ${to}: ${counted(count, "message")}`;
  const [newest] = drawn;

  const blocked = new Set(
    waits.flatMap(({ agent, blocked_by }) => blocked_by.flatMap((by) => path(agent, by, 62) ?? [])),
  );
  if (places.size === 0) return <Empty icon="mail" title="No mail yet" />;

  return (
    <>
      <svg
        class="graph"
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={drawn.map(told).join("; ") || "No recent mail"}
      >
        <marker
          id="arrow"
          refX="3"
          refY="5"
          markerUnits="userSpaceOnUse"
          markerWidth="10"
          markerHeight="10"
          orient="auto"
        >
          <path d="M0 0 10 5 0 10z" />
        </marker>
        <ellipse class="orbit" cx={HUB.x} cy={HUB.y} rx="190" ry="112" />
        {drawn.map((edge) => (
          <path
            key={`${edge.from} ${edge.to}`}
            class={pointed && pointed !== edge.from && pointed !== edge.to ? "edge faint" : "edge"}
            style={hueOf(edge.from)}
            d={path(edge.from, edge.to, 22)}
            stroke-width={1 + (3 * edge.count) / busiest}
          >
            <title>{told(edge)}</title>
          </path>
        ))}
        {[...blocked].map((line) => (
          <path key={line} class="edge wait" d={line} />
        ))}
        {newest && (
          <path
            key={mail[0]?.id}
            class="pulse"
            style={hueOf(newest.from)}
            d={path(newest.from, newest.to, 22)}
            pathLength={1}
          />
        )}
        {[...places].map(([name, place]) => (
          <Node key={name} name={name} {...place} point={setPointed} />
        ))}
      </svg>
      <p class="legend">
        <span>
          {drawn.length < edges.length
            ? `Mail among the busiest ${MOST_NODES}`
            : "Mail, thicker for more"}
        </span>
        <span class="wait">Blocked by</span>
      </p>
    </>
  );
}

export function MailGraph(): JSX.Element {
  const list = useList("list_messages", { limit: 100 });
  const count = list.value?.length;
  return (
    <Card
      title="Who mails whom"
      aside={!!count && <span class="soft">Last {counted(count, "message")}</span>}
    >
      <Loaded query={list}>{(mail) => <Picture mail={mail} />}</Loaded>
    </Card>
  );
}
