import { parseArgs } from "node:util";
import { storm } from "./storm.ts";

const PROBLEMS_SHOWN = 10;

const { values } = parseArgs({ options: { rounds: { type: "string", default: "50" } } });
const rounds = Number(values.rounds);
if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds must be 1 or more.");

console.log(`Killing workerd ${rounds} times under load.`);
const { verdicts, calls, retried } = await storm(rounds);
console.log(`The writers made ${calls} calls, and retried ${retried} of them.`);

for (const [claim, verdict] of verdicts) {
  const missed = verdict.missedBugs.map((bug) => `the checker missed a planted bug: ${bug}`);
  const problems = [...verdict.problems, ...missed];
  console.log(`${problems.length === 0 ? "ok    " : "FAILED"} ${claim}`);
  for (const problem of problems.slice(0, PROBLEMS_SHOWN)) console.log(`         ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}
