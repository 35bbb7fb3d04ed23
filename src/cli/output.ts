import { EXIT_CODES } from '../common/failure.ts';
import { clip } from '../common/text.ts';
import type { Problem } from '../contracts/passes.ts';

/** Names and messages come from servers, and must not steer the terminal. */
const printable = (text: string): string => text.replace(/(?![\n\t])\p{Cc}/gu, ' ');

/** Everything that a command prints. With `json`, standard output gets exactly one document. */
export class Output {
  private answered = false;
  private showingProgress = false;

  constructor(private readonly json: boolean) {}

  /** The command's answer. With a `problem`, it is what was done before the command failed. */
  result(data: object, lines: string[], problem?: Problem): void {
    if (!this.json) for (const line of lines) this.note(line);
    if (problem) this.fail(problem, data);
    else this.document(data);
  }

  fail({ kind, message }: Problem, data: object = {}): void {
    process.exitCode = EXIT_CODES[kind];
    this.write(console.error, `cubekeeper: ${message}`);
    this.document({ ...data, error: { kind, message, exitCode: process.exitCode } });
  }

  /** A line for a person to read. */
  note(line: string): void {
    this.write(this.json ? console.error : console.log, line);
  }

  get interactive(): boolean {
    return process.stderr.isTTY;
  }

  /** One line on a terminal, which the next output replaces. */
  progress(text: string): void {
    this.clearProgress();
    process.stderr.write(clip(printable(text).replace(/\s+/g, ' '), (process.stderr.columns || 80) - 1));
    this.showingProgress = true;
  }

  private document(data: object): void {
    this.clearProgress();
    if (this.json && !this.answered) console.log(JSON.stringify(data, undefined, 2));
    this.answered = true;
  }

  private write(print: typeof console.log, line: string): void {
    this.clearProgress();
    print('%s', printable(line));
  }

  private clearProgress(): void {
    if (this.showingProgress) process.stderr.write('\r\u001b[K');
    this.showingProgress = false;
  }
}

/** Rows of cells as indented lines, with each column as wide as its widest cell. */
export function columns(rows: string[][], indent = '  '): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  return rows.map((row) => (indent + row.map((cell, i) => cell.padEnd(widths[i]!)).join('  ')).trimEnd());
}
