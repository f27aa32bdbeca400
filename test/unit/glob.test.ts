import { describe, expect, it } from "vitest";
import { MailError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import { type Budget, overlaps } from "../../glob/overlap.ts";
import { type ParseOptions, type Pattern, parseCost, parsePattern } from "../../glob/pattern.ts";
import { disjoint, overlapping } from "../support/overlap-pairs.ts";

const roots = ["/home/me/app", "/home/me/app/trees/[é]", "c:/users/me/app", "//nas/share/app"];

function fullBudget(): Budget {
  return { steps: limits.overlap_steps.max };
}

function meet(a: Pattern, b: Pattern): boolean {
  const answer = overlaps(a, b, fullBudget());
  expect(overlaps(b, a, fullBudget())).toBe(answer);
  return answer;
}

function file(path: string): Pattern {
  return parsePattern(path, { roots, literal: true });
}

function refusal(input: string, options: ParseOptions = { roots }): MailError {
  try {
    parsePattern(input, options);
  } catch (error) {
    if (error instanceof MailError) return error;
    throw error;
  }
  throw new Error(`${input} was accepted`);
}

describe("overlap", () => {
  it.each(overlapping)("%s overlaps %s", (a, b) => {
    expect(meet(parsePattern(a), parsePattern(b))).toBe(true);
  });

  it.each(disjoint)("%s is apart from %s", (a, b) => {
    expect(meet(parsePattern(a), parsePattern(b))).toBe(false);
  });

  it("ignores case inside a range, too", () => {
    expect(meet(parsePattern("[@-_].c"), file("q.c"))).toBe(true);
    expect(meet(parsePattern("[!@-_].c"), file("Q.c"))).toBe(false);
  });
});

describe("spelling", () => {
  it.each([
    ["./Src\\App.ts", "Src/App.ts", "src/app.ts"],
    ["/README.md", "README.md", "readme.md"],
    ["src//api/", "src/api/", "src/api"],
    ["lib/v1.2/", "lib/v1.2/", "lib/v1.2/"],
    ["./*.ts", "*.ts", "*.ts"],
    ["/*.ts", "/*.ts", "/*.ts"],
    ["src/../*.ts", "/*.ts", "/*.ts"],
    ["/{a,b}.ts", "{a,b}.ts", "{a,b}.ts"],
    [".", "**", "**"],
    ["/home/me/app", "**", "**"],
    ["/home/me/app/*.ts", "/*.ts", "/*.ts"],
    ["/HOME/me/app/tmp/x", "tmp/x", "tmp/x"],
    ["/home/me/app/home/{../*.c,a}", "/./home/{../*.c,a}", "/home/{../*.c,a}"],
    ["/home/me/app/trees/[E\u0301]/a.ts", "a.ts", "a.ts"],
    ["C:\\Users\\Me\\app\\a.ts", "a.ts", "a.ts"],
    ["\\\\nas\\share\\app\\a.ts", "a.ts", "a.ts"],
    ["./!notes.md", "./!notes.md", "!notes.md"],
    ["Tool://Build", "Tool://Build", "tool://build"],
  ])("stores %s as %s", (input, text, key) => {
    const pattern = parsePattern(input, { roots });
    expect(pattern).toMatchObject({ text, key });
    expect(parsePattern(text)).toEqual(pattern);
  });

  it.each(["{{name}}/a.md", "a{b.md", "a,b}.md", "a[b.md", "v{1..3}.md"])(
    "reads %s as plain text",
    (path) => {
      expect(parsePattern(path).head).toBe(`${path}/`);
    },
  );

  it.each([
    ["", "cannot be empty"],
    ["  ", "cannot be empty"],
    ["{,a}", "cannot be empty"],
    ["!", "negation"],
    ["{a,!b}", "negation"],
    ["../x", "leave the repository"],
    ["a/../../x", "leave the repository"],
    ["a/{b,../..}/x", "leave the repository"],
    [".{.,a}/x", "leave the repository"],
    ["**/../x", "leave the repository"],
    ["/home/me/app/../x", "leave the repository"],
    ["/home/me/app2/x", "relative"],
    ["/Users/you/x", "relative"],
    ["/tmp/x", "relative"],
    ["~/x", "relative"],
    ["D:\\x", "relative"],
    ["\\\\other\\share\\x", "relative"],
    ["{/home/me/app/a,b}", "root inside braces"],
    ["{tool://a,tool://b}", "on its own"],
    ["tool://", "names no resource"],
    ["a\0b", "NUL"],
  ])("refuses %j", (input, advice) => {
    const { code, message } = refusal(input);
    expect(code).toBe("INVALID_ARGUMENT");
    expect(message).toContain(advice);
  });
});

describe("a literal file", () => {
  it.each(["!", "*", "**", "[a]", "{a,b}", " ", "~", "c:", "\\", "..\\x", "a\nb", "-", "..."])(
    "may be called %j",
    (name) => {
      expect(file(name).text).toBe(name);
      expect(meet(file(name), parsePattern("**"))).toBe(true);
      expect(meet(file(`docs/${name}`), parsePattern("docs"))).toBe(true);
      expect(meet(file(name), parsePattern("a"))).toBe(false);
    },
  );

  it("covers nothing below it, but is covered by its folders", () => {
    expect(meet(file("bin/run"), parsePattern("*.ts"))).toBe(false);
    expect(meet(file("lib/a.js"), parsePattern("lib/a.js/b.js"))).toBe(false);
    expect(meet(file("lib/a.js/b.css"), parsePattern("lib/a.js"))).toBe(true);
  });

  it("is matched by a class that spells it", () => {
    expect(meet(file("app/[[...slug]]/a.ts"), parsePattern("app/[[...slug]]"))).toBe(true);
    expect(meet(file("app/[id]/a.ts"), parsePattern("app/i"))).toBe(false);
  });

  it("is never a resource", () => {
    expect(meet(file("tool://build"), parsePattern("tool://build"))).toBe(false);
  });

  it("has its backslashes read both ways", () => {
    expect(meet(file("src/a\\b.ts"), parsePattern("src/*.ts"))).toBe(true);
    expect(meet(file("src/a\\b.ts"), parsePattern("src/a\\b.ts"))).toBe(true);
  });

  it("may lie deeper than a pattern is long, but not outside the repository", () => {
    expect(meet(file(`${"deep/".repeat(400)}a.ts`), parsePattern("*.ts"))).toBe(true);
    expect(file("/home/me/app/a.ts").text).toBe("a.ts");
    expect(refusal("../a", { literal: true }).code).toBe("INVALID_ARGUMENT");
    expect(refusal("/home/you/a", { literal: true }).code).toBe("INVALID_ARGUMENT");
  });
});

describe("index keys", () => {
  it.each([
    ["src/A.ts", "src/a.ts/", "st.a/crs/"],
    ["src/a", "src/a/", ""],
    ["src/**/*.ts", "src/", "st."],
    ["*.ts", "", "st."],
    ["**/go.mod", "", "dom.og/"],
    ["src/{ab,ac}.ts", "src/a", "st."],
    ["lib/a.js/b.css", "lib/a.js/b.css/", ""],
    ["{😀.😀,😁.😁}", "", ""],
    ["db://a", "/db://a/", "/a//:bd/"],
    [`${"😀".repeat(200)}.c`, "😀".repeat(96), `c.${"😀".repeat(30)}`],
  ])("of %s", (input, head, tail) => {
    expect(parsePattern(input)).toMatchObject({ head, tail });
  });
});

describe("limits", () => {
  it("takes 512 characters and 64 alternatives, and no more", () => {
    expect(parsePattern("😀".repeat(512)).text).toHaveLength(1024);
    expect(refusal("a".repeat(513)).details.limit).toBe("pattern_characters");
    expect(refusal("😀".repeat(513)).details.limit).toBe("pattern_characters");
    expect(parsePattern("{a,b}".repeat(6)).alternatives).toHaveLength(64);
    expect(refusal(`{${"a,".repeat(64)}a}`).details.limit).toBe("brace_alternatives");
    expect(refusal("{a,b}".repeat(100)).details.limit).toBe("brace_alternatives");
  });

  it("charges little for ordinary patterns", () => {
    const budget = { steps: 500 };
    const path = parsePattern("src/billing/invoice.ts");
    for (const other of ["src/billing/tax.ts", "src/billing", "src/**", "*.md", "**/*test*"]) {
      overlaps(path, parsePattern(other), budget);
    }
    expect(parseCost(path)).toBeLessThan(500);
  });

  it("answers for patterns that would make a backtracking matcher hang", () => {
    expect(meet(parsePattern(`${"*a".repeat(250)}?.c`), file(`${"a".repeat(250)}.c`))).toBe(false);
    const deep = parsePattern(`${"**/a/".repeat(100)}b/*.c`);
    expect(meet(deep, file(`${"a/".repeat(250)}x.c`))).toBe(false);
  });

  it("stops when the budget runs out", () => {
    const costly = (last: string): Pattern =>
      parsePattern(`${"*a".repeat(200)}${"{a,b}".repeat(6)}.[${last}]`);
    expect(() => overlaps(costly("x"), costly("y"), fullBudget())).toThrow(/overlap_steps/);
  });
});
