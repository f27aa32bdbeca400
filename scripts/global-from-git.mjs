// Makes `npm install --global GIT_URL` work. npm clones the repository, and runs a second npm there
// to install what the build needs. That one inherits --global. So it replaces the package's new
// global folder with a link to the clone, which is about to be deleted, and the dependencies that
// the first npm was putting in that folder are lost. npm runs `prepare` once for each of the two.
import { execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, readFileSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

/** @param {string} root The folder that is being prepared. */
export function mendGlobalInstall(root) {
  const { npm_config_global, npm_config_location, npm_config_global_prefix: prefix } = process.env;
  const isGlobal = npm_config_global === "true" || npm_config_location === "global";
  if (!isGlobal || !prefix || !basename(root).startsWith("git-clone")) return;
  const { name, dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const folder = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", name);
  if (lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()) unlinkSync(folder);
  mkdirSync(folder, { recursive: true });
  // The second npm sets this. Its `prepare` comes first, while dependencies are still arriving.
  if (process.env._PACOTE_NO_PREPARE_) return;
  rmSync(join(folder, "node_modules"), { recursive: true, force: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ name, dependencies }));
  const here = ["--global=false", "--location=project", "--prefix", folder, "--no-package-lock"];
  const quietly = ["--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", ...here, ...quietly], { cwd: folder, stdio: "inherit" });
}
