type Pair = readonly [a: string, b: string];

/** Pairs of patterns that some path matches both of. Each holds in either order, with no roots. */
export const overlapping: readonly Pair[] = [
  // A file, and what covers it.
  ["server/db/pool.go", "server/db/pool.go"],
  ["server/db/pool.go", "**"],
  ["server/db/pool.go", "."],
  ["server/db/pool.go", "server/**"],
  ["server/db/pool.go", "server/**/*.go"],
  ["server/db/pool.go", "server/db/**/pool.go"],
  ["server/db/pool.go", "server/db"],
  ["server/db/pool.go", "server/db/"],
  ["server/db/pool.go", "server/*"],
  ["server/db/pool.go", "server/db/p??l.go"],
  ["server/db/pool.go", "server/db/*.{sql,go}"],
  ["server/db/pool.go", "{client,server/{db,http}}/*.go"],
  ["server/db/pool.go", "*.go"],
  ["server/db/pool.go", "./*.go"],
  ["server/.hidden.go", "server/*.go"],
  ["main.go", "/*.go"],

  // Spellings of one path.
  ["server/db/pool.go", "./server//db/./pool.go"],
  ["src/db/pool.go", "/src/db/pool.go"],
  ["server/db/pool.go", "server\\db\\pool.go"],
  ["server/db/pool.go", "Server/DB/pool.GO"],
  ["server/db/pool.go", "server/http/../db/pool.go"],
  ["menu/caf\u00e9.md", "menu/CAFE\u0301.md"],
  ["menu/caf?.md", "menu/cafe\u0301.md"],
  ["ΟΔΟΣ*.md", "οδοσημα.md"],
  ["stra?e.md", "straße.md"],
  ["icons/?.svg", "icons/😀.svg"],
  ["#notes", "#notes"],

  // Wildcards on both sides.
  ["server/db/**", "server/**"],
  ["server/**", "**/*.go"],
  ["server/*.go", "server/p*"],
  ["crates/*/bench_*.rs", "crates/core/*.rs"],
  ["**/fixtures/*.json", "e2e/**/login.*"],
  ["server", "*.md"],

  // Classes, which also match their own spelling.
  ["step[1-5].sh", "step[5-8].sh"],
  ["step[!1].sh", "step[^2].sh"],
  ["[A-F].txt", "c.txt"],
  ["routes/[user]/view.vue", "routes/[user]/view.vue"],
  ["routes/[user]/view.vue", "routes/*/view.vue"],
  ["routes/[user]/view.vue", "routes/??????/view.vue"],
  ["routes/[...rest]", "routes/[...rest]/view.vue"],
  ["routes/[[...rest]]", "routes/[[...rest]]/view.vue"],

  // Folders with a dot in their name.
  [".vscode", ".vscode/settings.json"],
  ["vendor/chart.js", "vendor/chart.js/dist/main.css"],
  ["vendor/chart.js", "vendor/chart.js/**/*.css"],
  ["vendor/chart.js/", "*.css"],
  [".env", ".env/bin/python"],

  // Resources.
  ["port://5432", "port://5432"],
  ["deploy://Staging", "DEPLOY://staging"],
];

/** Pairs of patterns that no path matches both of. Each holds in either order, with no roots. */
export const disjoint: readonly Pair[] = [
  // Different places.
  ["server/db/*.go", "server/http/*.go"],
  ["server/db", "server/db2/pool.go"],
  ["server/*.go", "server/db/pool.go"],
  ["server/{db,http}/**", "server/auth/**"],
  ["server/*/**", "server/main.go"],
  ["go.mod", "server/**"],
  ["NOTES.md", "server/NOTES.md"],
  ["/NOTES.md", "server/NOTES.md"],
  ["{go.mod,go.sum}", "server/go.mod"],
  ["/*.go", "server/main.go"],

  // A file has nothing below it.
  ["*.go", "*.sql"],
  ["server/**/*.go", "server/**/*.html"],
  ["server/main.go", "**/*.sql"],
  ["Dockerfile", "*.go"],
  [".gitignore", "*.go"],
  ["vendor/chart.js", "vendor/*/main.css"],

  // Single characters.
  ["step[1-4].sh", "step[5-8].sh"],
  ["step[!1].sh", "step1.sh"],
  ["[!a-z].txt", "Q.txt"],
  ["step?.sh", "step10.sh"],
  ["routes/[user]/view.vue", "routes/[id]/view.vue"],
  ["a?b.txt", "a/b.txt"],

  // Only `.` or `..` would fit both.
  ["logs/[.a]/x.txt", "logs/[.b]/x.txt"],
  ["logs/.?/x.txt", "logs/?./x.txt"],

  // Resources.
  ["port://5432", "**"],
  ["port://5432", "port://54321"],
  ["port://5432", "port://*"],
  ["port://5432", "port:/5432"],
  ["deploy://eu", "deploy://eu/web"],
];
