export const HOOK_NAMES = ["pre-commit", "pre-push"] as const;
/**
 * Hook managers such as pre-commit and lefthook write those two anew, and mostly leave this one
 * alone. It does nothing until they have lost the guard, and then it puts the guard back.
 */
export const BACKSTOP = "prepare-commit-msg";

export type HookName = (typeof HOOK_NAMES)[number] | typeof BACKSTOP;

/** With this variable set the guard refuses at once, so that doctor can see that git reaches it. */
export const PROBE = { variable: "AGENT_MAIL_GUARD_PROBE", answer: "Agent Mail: the guard ran." };

/**
 * The repository's setting that holds the command. The hooks name no path of this machine and do
 * nothing without it, so a folder of hooks can be tracked, or shared with other repositories.
 */
export const COMMAND_SETTING = "agent-mail.command";

/** Ends the name of a hook that the guard could not be written into. */
export const KEPT_SUFFIX = ".before-agent-mail";

/** A hook that had no other content. */
export const EMPTY_HOOK = "#!/bin/sh\n# Made by agent-mail guard install.\n";

/** Stands in for a kept hook. As git does, it skips one that is not executable. */
export const FORWARDING_HOOK = `${EMPTY_HOOK}[ ! -x "$0${KEPT_SUFFIX}" ] || exec "$0${KEPT_SUFFIX}" "$@"\n`;

const START = "# agent-mail guard: start";
const END = "# agent-mail guard: end";
const BLOCK = new RegExp(`^${START}\\n[^]*?^${END}\\n`, "m");
const SHELL_LINE = /^#! ?\S*\/(env +)?(ba|da|k|z)?sh( [^\r\n]*)?\n/;

// The hook's own code must still find git's list of refs on standard input.
const STEPS: Record<HookName, { when?: string; before: string; call: string; after: string }> = {
  [BACKSTOP]: {
    when: `[ "$(cat "\${0%/*}/pre-commit" "\${0%/*}/pre-push" 2>&1 | grep -c '^${START}')" -lt 2 ] &&\n  `,
    before: "",
    call: 'eval "$agent_mail guard check --mend"',
    after: "",
  },
  "pre-commit": { before: "", call: 'eval "$agent_mail guard check"', after: "" },
  "pre-push": {
    before: "  agent_mail_refs=$(cat)\n",
    call: `printf '%s\\n' "$agent_mail_refs" | eval "$agent_mail guard check --push"`,
    after: '  [ -z "$agent_mail_refs" ] || exec <<REFS\n$agent_mail_refs\nREFS\n',
  },
};

const BROKEN = `Agent Mail's guard could not run. To mend it: agent-mail guard install. To turn it off: git config --unset ${COMMAND_SETTING}`;

function blockFor(name: HookName): string {
  const { when = "", before, call, after } = STEPS[name];
  // Codes 3 and 6 are the guard's own, and come with its reasons. Others mean that it did not run.
  // Node would answer a missing script with a stack trace, so the block looks for the files first.
  return `${START}
if ${when}agent_mail=$(git config --local ${COMMAND_SETTING}); then
${before}  (eval "set -- $agent_mail" && command -v "$1" >/dev/null && [ -e "\${2-.}" ]) &&
  ${call} || case $?,\${AGENT_MAIL_BYPASS-} in
    [36],*) exit 1 ;;
    *,1) ;;
    *) echo "${BROKEN}" >&2
      exit 1 ;;
  esac
${after}fi
${END}
`;
}

export function isShellScript(text: string): boolean {
  return SHELL_LINE.test(text);
}

export function hasGuard(script: string): boolean {
  return BLOCK.test(script);
}

export function withoutGuard(script: string): string {
  return script.replace(BLOCK, "");
}

/** The guard goes first, because a script may end in `exec` or `exit`. */
export function withGuard(script: string, name: HookName): string {
  if (hasGuard(script)) return script.replace(BLOCK, () => blockFor(name));
  const firstLine = /^#!.*\n/.exec(script)?.[0] ?? "";
  return firstLine + blockFor(name) + script.slice(firstLine.length);
}
