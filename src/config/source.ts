import { isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, type Scalar, visit } from 'yaml';
import type { Document, YAMLError } from 'yaml';
import type { z } from 'zod';
import { badInput } from '../common/failure.ts';
import { keepSecret, redact } from '../common/secrets.ts';
import { clip, count, suggest } from '../common/text.ts';

export type Path = PropertyKey[];
export type Environment = Record<string, string | undefined>;

const MOST_ALIASES = 10_000;
const MOST_PROBLEMS = 40;
const SECRET_KEY = /password|warehouse|webhook|alerts/i;
/** In the indentation or after a key, where YAML would take it for a letter. */
const PASTED_SPACE = /^[ -]*(\w+: *)?\u00a0/m;
const QUOTE_IT = 'Put quotes around a value that starts with * ! & @ % or holds ": ", and around ${NAME} inside { }.';

/** The YAML of a config file, and the problems found in it so far, each with its line. */
export class Source {
  readonly data: unknown;
  private readonly lines = new LineCounter();
  private readonly document: Document;
  private readonly problems: { line: number; text: string }[] = [];
  /** Values that name a missing variable, of which nothing more can be said. */
  private readonly unset = new Set<unknown>();

  constructor(
    private readonly text: string,
    env: Environment,
    private readonly fileName: string,
  ) {
    // Every scalar stays text, so a password of 007 or a cube called 2026 is kept as typed.
    const options = { schema: 'failsafe', merge: true, uniqueKeys: false, prettyErrors: false } as const;
    this.document = parseDocument(text, { ...options, lineCounter: this.lines });
    // Later syntax errors are mostly echoes of the first.
    const [broken] = [...this.document.errors, ...this.document.warnings];
    const pasted = PASTED_SPACE.exec(text);
    if (pasted) this.add(pasted.index, 'this line has a no-break space, as pasted text often does. Type a plain one.');
    else if (broken) this.add(broken.pos[0], this.explain(broken));
    else this.checkAliases();
    this.throwProblems();
    this.prepare(env);
    try {
      this.data = this.document.toJS({ maxAliasCount: MOST_ALIASES });
    } catch (error) {
      throw badInput(`${fileName}: its aliases cannot be expanded: ${(error as Error).message}. Write the values out.`);
    }
  }

  /** `value` as `schema` reads it, or nothing if that found problems. */
  check<T>(schema: z.ZodType<T>, value: unknown, path: Path): T | undefined {
    const { data, error } = schema.safeParse(value, { reportInput: true });
    for (const issue of error?.issues ?? []) {
      const at = [...path, ...issue.path];
      if (issue.code !== 'unrecognized_keys') {
        this.report(at, `${describe(issue.input, at)}. ${issue.message}`);
        continue;
      }
      for (const key of issue.keys.slice(0, MOST_PROBLEMS)) {
        // Without a space after its colon, a key swallows its value.
        const shown = clip(key.replace(/[:= ].*/s, '…'), 40);
        const problem = `${describePath([...at, shown])} is not a known key. ${suggest(shown, issue.message.split(' '))}`;
        this.add(this.locate([...at, key]).offset, problem);
      }
    }
    return data;
  }

  /** `problem` continues a sentence that starts with the key. */
  report(path: Path, problem: string): void {
    const { node, offset } = this.locate(path);
    if (!this.unset.has(node)) this.add(offset, `${describePath(path)} ${problem}`);
  }

  lineOf(path: Path): number {
    return this.lines.linePos(this.locate(path).offset).line;
  }

  throwProblems(): void {
    if (this.problems.length === 0) return;
    const lines = this.problems
      .toSorted((a, b) => a.line - b.line)
      .slice(0, MOST_PROBLEMS)
      .map(({ line, text }) => redact(`${this.fileName}:${line}: ${text}`));
    if (lines.length > 1) lines.unshift(`${this.fileName} has ${count(this.problems.length, 'problem')}:`);
    throw badInput(lines.join('\n'));
  }

  private add(offset: number | undefined, text: string): void {
    this.problems.push({ line: Math.max(1, this.lines.linePos(offset ?? 0).line), text });
  }

  /** The parser's messages can quote the text, so they are left out near a secret. */
  private explain({ code, message, pos }: YAMLError): string {
    if (code === 'MULTIPLE_DOCS') return 'a second YAML document starts here. Keep one.';
    if (code === 'TAB_AS_INDENT') return 'this line is indented with a tab. YAML takes spaces only.';
    if (this.text.startsWith('```', pos[0])) return 'this is a Markdown code fence. Remove it, and the closing one.';
    const secret = SECRET_KEY.test(this.text.slice(this.text.lastIndexOf('\n', pos[0]) + 1, pos[1]));
    return `this is not valid YAML${secret ? '' : `: ${clip(message, 120)}`}. Check the indentation. ${QUOTE_IT}`;
  }

  private checkAliases(): void {
    const anchors = new Set<string | undefined>();
    let aliases = 0;
    visit(this.document, {
      Value: (_, node) => void anchors.add(node.anchor),
      Alias: (_, { source, range }) => {
        if (!anchors.has(source)) this.add(range?.[0], `* starts an alias here, but no anchor matches. ${QUOTE_IT}`);
        if (++aliases === MOST_ALIASES) this.add(range?.[0], 'there are too many aliases. Write the values out.');
      },
    });
  }

  private prepare(env: Environment): void {
    visit(this.document, {
      Map: (_, map) => {
        const seen = new Set<unknown>();
        for (const { key } of map.items) {
          if (!isScalar(key)) this.add(map.range?.[0], `a key must be a plain name. ${QUOTE_IT}`);
          else if (seen.has(key.value)) this.add(key.range?.[0], `the key ${key.source} is repeated. Keep one.`);
          else seen.add(key.value);
        }
        map.items = map.items.filter(({ key, value }) => isScalar(key) && !isBlank(value));
      },
      Scalar: (role, scalar, ancestors) => {
        if (role === 'key') return;
        const pair = ancestors.findLast(isPair);
        const key = isScalar(pair?.key) ? pair.key.source : undefined;
        const value = this.expand(scalar, key, env);
        if (key === 'password' || key === 'webhook') keepSecret(value);
        scalar.value = value;
      },
    });
  }

  /** Done after parsing, so a variable's value is never read as YAML. `$${` stands for a literal `${`. */
  private expand(scalar: Scalar, key: string | undefined, env: Environment): string {
    return String(scalar.value).replace(/\$(\$?)\{(\w+)\}/g, (whole, escaped: string, name: string) => {
      if (escaped) return whole.slice(1);
      if (Object.hasOwn(env, name) && env[name]) return env[name];
      this.unset.add(scalar);
      this.add(scalar.range?.[0], `${key ?? 'this'} needs the environment variable ${name}, which is unset or empty.`);
      return whole;
    });
  }

  /** The deepest node on the path, so a missing key points at the mapping that lacks it. */
  private locate(path: Path): { node: unknown; offset: number } {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      const marker = pair?.key ?? (isSeq(node) ? node.items[Number(step)] : undefined);
      if (!isNode(marker)) continue;
      offset = marker.range?.[0] ?? offset;
      node = pair ? pair.value : marker;
    }
    return { node, offset };
  }
}

function isBlank(node: unknown): boolean {
  return node === null || (isScalar(node) && node.type === 'PLAIN' && /^(|~|null)$/i.test(String(node.value)));
}

function describePath(path: Path): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
  return steps.join('').slice(1) || 'the file';
}

function describe(value: unknown, path: Path): string {
  if (value == null) return path.length > 0 ? 'is missing' : 'is empty';
  if (typeof value !== 'string') return Array.isArray(value) ? 'is a list' : 'is a mapping';
  // Text where the file or a server was expected may well be a connection string.
  const secret = path.length === 0 || path.at(-1) === 'server' || SECRET_KEY.test(String(path.at(-1)));
  return secret ? 'is not accepted' : `is ${JSON.stringify(clip(redact(value), 80))}`;
}
