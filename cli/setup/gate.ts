// A person's hooks run in every folder that they open. They all go through the gate: a shell script
// that starts the command only in a repository that `init` turned on. It is in the shell so that
// it costs other repositories a few milliseconds, and so that it works when the command is gone.
import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GATE_VARIABLE } from "../clients/settings.ts";
import { userFolder } from "../system/environment.ts";
import { serveToolless } from "../system/toolless-server.ts";
import { type Command, shellCommand } from "./command.ts";

/** In a clone's git folder. Its random name follows the clone through a move or a new remote. */
export const MARKER = "agent-mail-on";

export const gatePath = (): string => join(userFolder("config"), "gate.sh");
export const listPath = (): string => join(userFolder("config"), "repositories");

/** A client shows an error for a server that exits, so we answer as one that has no tools. */
const EMPTY_SERVER = shellCommand([`(${serveToolless})(() => "{}")`]);

/** Every spelling of one address comes out as host/path. */
const NAMES = `# Prints the names of the repository that holds folder $1: its git folder, its marker and its address.
# $2 gains a letter for each remote that was a folder, and was followed.
names() (
  unset GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE
  # A repository's files can include a bare repository, with any remote that its author likes.
  [ "$2" ] && bare=all || bare=explicit
  dir=$(git -C "$1" -c safe.bareRepository=$bare rev-parse --path-format=absolute --git-common-dir) || exit
  # A submodule is a part of the checkout around it.
  case $dir in */.git/*) dir=\${dir%%/.git/*}/.git ;; esac
  printf '%s\\n' "$dir"
  read -r marker <"$dir/${MARKER}" && printf '%s\\n' "$marker"
  git --git-dir="$dir" remote -v | {
    url=
    while read -r name rest; do
      case $rest in *" (fetch)"*) [ "$url" ] && [ "$name" != origin ] || url=\${rest% (fetch)*} ;; esac
    done
    case $url in
      "") exit ;;
      file://* | /*) folder=\${url#file://} ;;
      *://*) url=\${url#*://}; host=\${url%%/*} path=\${url#*/} folder= ;;
      *:*) host=\${url%%:*} path=\${url#*:} folder= ;;
      *) folder=\${dir%/.git}/$url ;;
    esac
    if [ "$folder" ]; then [ "$2" = xxx ] || names "$folder" "x$2"; exit; fi
    host=\${host##*@} path=\${path#/}; path=\${path%/}
    printf '%s\\n' "\${host%:*}/\${path%.git}"
  }
) 2>/dev/null`;

export function gateText(command: Command): string {
  const [program, ...files] = command.map((word) => shellCommand([word]));
  const isThere = [`command -v ${program} >/dev/null`, ...files.map((file) => `[ -r ${file} ]`)];
  return `# agent-mail init writes this file, and agent-mail uninstall removes it.
# Usage: sh gate.sh FOLDER hook ARGUMENT... | sh gate.sh FOLDER is-on | sh gate.sh FOLDER names

${NAMES}

folder=$1
shift
# Cursor may leave its name for the workspace unfilled.
[ -d "$folder" ] || folder=\${WORKSPACE_FOLDER_PATHS%%,*}
found=$(names "\${folder:-.}")
if [ "$1" = names ]; then printf '%s\\n' "$found"; exit; fi

if [ "$found" ] && grep -qsixF -e "$found" ${shellCommand([listPath()])}; then
  [ "$1" = is-on ] && exit 0
  export ${GATE_VARIABLE}=1
  ${isThere.join(" && ")} && exec ${shellCommand(command)} "$@"
  [ "$3" = start ] && echo '{"systemMessage":"The agent-mail command is missing, so edits go unchecked."}'
fi
[ "$1" = is-on ] && exit 1
# A client may take it for a failure if its input is not read.
[ "$2" = mcp ] || [ "$2" = relay ] || exec cat >/dev/null
node=${shellCommand([process.execPath])}
[ -x "$node" ] || node=node
exec "$node" -e ${EMPTY_SERVER}
`;
}

export function isOn(folder: string): boolean {
  return spawnSync("/bin/sh", [gatePath(), folder, "is-on"]).status === 0;
}

/** The list of repositories, with the one that holds `folder`. The gate must have been written. */
export function listWith(folder: string, list: string): string {
  const names = (): string[] =>
    execFileSync("/bin/sh", [gatePath(), folder, "names"]).toString().trim().split("\n");
  const marker = join(names()[0] ?? "", MARKER);
  if (!existsSync(marker) || !readFileSync(marker, "utf8").endsWith("\n")) {
    writeFileSync(marker, `clone-${randomUUID()}\n`);
  }
  // Its own folder is left out, as another repository may be put there later.
  const lines = new Set([...list.split(/\r?\n/), ...names().slice(1)]);
  return [...lines].map((line) => line && `${line}\n`).join("");
}
