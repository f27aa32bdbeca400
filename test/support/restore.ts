import {
  logPathsAmong,
  messagePath,
  parseLogFile,
  parseMessageFile,
  storesMessage,
} from "../../git/archive-format.ts";
import { cloneOf } from "./git.ts";

/** A project's archive, as `restore_project` takes it. */
export async function entriesOf(project) {
  const files = (await cloneOf(project)).files;
  return logPathsAmong([...files.keys()])
    .flatMap((path) => parseLogFile(files.get(path)))
    .map((line) => {
      const text = storesMessage(line.type) ? files.get(messagePath(line.data)) : undefined;
      if (text === undefined) return line;
      const { frontMatter, body } = parseMessageFile(text);
      return { ...line, front_matter: frontMatter, body_md: body };
    });
}

export const restore = ({ admin, slug }, entries, done) =>
  admin.rest("restore_project", { project_key: slug, entries, done });
