/** A file that differs from the last commit. */
export interface Dirty {
  /** Its name in the project. */
  path: string;
  staged: boolean;
  untracked: boolean;
}
