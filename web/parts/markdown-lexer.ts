import { Lexer, type Token, Tokenizer, type Tokens } from "marked";

const MOST_DEPTH = 24;

function cellsIn(row: string): number {
  return row
    .trim()
    .replace(/^\||\|$/g, "")
    .split(/(?<!\\)\|/).length;
}

/** A run of lines that each begin as a diff's lines do. */
const DIFF_LINES = /^(?:(?:[-+ ]|@@ |diff |index ).*(?:\n|$))+/;

class PlainTokenizer extends Tokenizer {
  /** A diff with no fence would be read as two lists, whose bullets look the same. */
  override fences(source: string): Tokens.Code | undefined {
    const fenced = super.fences(source);
    const [raw = ""] = DIFF_LINES.exec(source) ?? [];
    const isDiff = /^@@ /m.test(raw) || (/^-/m.test(raw) && /^\+/m.test(raw));
    return fenced ?? (isDiff ? { type: "code", raw, text: raw.trimEnd() } : undefined);
  }

  /** A link's definition is never drawn, and a line such as `[TODO]: x` looks like one. */
  override def(): undefined {}

  /**
   * Short rows are padded to the header's width, so 20 KB could ask for millions of cells. Long
   * rows are cut to it, which would hide text. Either table stays plain.
   */
  override table(source: string): Tokens.Table | undefined {
    const [text, , rule = "", rows = ""] = this.rules.block.table.exec(source) ?? [];
    const columns = cellsIn(rule);
    const lines = rows.split("\n");
    const fits =
      text &&
      columns * lines.length <= text.length &&
      lines.every((line) => cellsIn(line) <= columns);
    return fits ? super.table(source) : undefined;
  }
}

/** Each level of nesting reads the text inside it again. */
class BoundedLexer extends Lexer {
  #depth = 0;

  override blockTokens<List extends Token[]>(
    source: string,
    tokens?: List,
    clipped?: boolean,
  ): List {
    return this.#nested(() => super.blockTokens(source, tokens, clipped) as List);
  }

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    return this.#nested(() => super.inlineTokens(source, tokens));
  }

  #nested<Tokens>(read: () => Tokens): Tokens {
    if (++this.#depth > MOST_DEPTH) throw new RangeError("The Markdown is nested too deeply.");
    const tokens = read();
    this.#depth -= 1;
    return tokens;
  }
}

/** Gives nothing for a text that is not worth reading as Markdown. */
export function readMarkdown(text: string): Token[] | undefined {
  try {
    return new BoundedLexer({ gfm: true, breaks: true, tokenizer: new PlainTokenizer() }).lex(text);
  } catch {
    return undefined;
  }
}
