import { expect, it } from "vitest";
import {
  parseRepositorySettings,
  readRepositorySettings,
} from "../../cli/checkout/repository-settings.ts";
import { newOrigin } from "../support/clones.ts";

it("reads the file from a commit, as Windows saves it too, and has defaults", async () => {
  using origin = newOrigin({ "a.txt": "" });
  const { top, commit } = origin.clone("app");
  commit({ ".agent-mail.toml": '\ufeffcheck = """\r\nmake\r\nmake test"""\r\ntimeout = "2m"\r\n' });
  expect(await readRepositorySettings(top, "HEAD")).toEqual({
    check: "make\nmake test",
    timeoutSeconds: 120,
  });
  expect(await readRepositorySettings(top, "HEAD~")).toEqual({ timeoutSeconds: 1800 });
  commit({ ".agent-mail.toml": Buffer.from('check = "make"', "utf16le") });
  await expect(readRepositorySettings(top, "HEAD")).rejects.toThrow("Save it as UTF-8");
});

it("takes && in a condition, before || and on the last line", () => {
  const check = "if a && b; then c; fi\nd && e || exit 1\nf && g\n";
  expect(parseRepositorySettings(`check = ${JSON.stringify(check)}`, "")).toMatchObject({ check });
});

it.each([
  ["check = npm test", /line 3: invalid value.*straight quotes/],
  ["check = “npm test”", /line 3: invalid value.*straight quotes/],
  ['check = "npm\u00a0test"', /line 3: it has a no-break space/],
  ['chek = "npm test"', /line 3: there is no setting 'chek'. Did you mean/],
  ['"Check" = "npm test"', /line 3: there is no setting 'Check'. Did you mean/],
  ['token = "secret"', /line 3: there is no setting 'token'. It takes only check, target/],
  ['[land]\ncheck = "make"', /line 3: there is no setting 'land'/],
  ['check = ["make"]', /line 3: check must be a shell command/],
  ['check = " "', /line 3: check must be a shell command/],
  ['check = "npm ci && npm test\\nnpm run lint"', /line 3: a shell misses a failure before &&/],
  ['target = "--all"', /line 3: target must be the name of a branch/],
  ['target = ""', /line 3: target must be the name of a branch/],
  ['timeout = "soon"', /line 3: timeout must be a time like 90s/],
  ["timeout = 0", /line 3: timeout must be from 1s to 24h/],
  ['check = "a"\ncheck = "b"', /line 4: .*redefine/],
])("gives the line and the cause for %j", (text, message) => {
  expect(() => parseRepositorySettings(`# Landing\n\n${text}\n`, "The file")).toThrow(message);
});
