import { classify } from '../../common/classify.ts';
import type { FailureKind } from '../../common/failure.ts';

export interface Finding {
  status: 'passed' | 'warning' | 'failed' | 'not checked';
  /** What was seen and, unless it passed, what to do. */
  message: string;
  /** Set on a failure. */
  kind?: FailureKind;
}

export interface Check extends Finding {
  subject: string;
  check: string;
}

export const passed = (message: string): Finding => ({ status: 'passed', message });
export const warning = (message: string): Finding => ({ status: 'warning', message });
export const notChecked = (message: string): Finding => ({ status: 'not checked', message });

/** The checks of one subject, in the order in which they ran. */
export class Report {
  readonly checks: Check[] = [];

  constructor(private readonly subject: string) {}

  add(check: string, finding: Finding): void {
    this.checks.push({ subject: this.subject, check, ...finding });
  }

  /** `fix` is for errors that bring no advice of their own. */
  fail(check: string, error: unknown, fix = ''): void {
    const { kind, message } = classify(error);
    this.add(check, { status: 'failed', kind, message: `${message.replace(/(?<![.?])$/, '.')} ${fix}`.trim() });
  }

  /** Gives what `work` gives, or `undefined` if it failed. */
  async attempt<T>(
    check: string,
    work: () => T | Promise<T>,
    judge: (value: T) => Finding,
    fix?: string,
  ): Promise<T | undefined> {
    try {
      const value = await work();
      this.add(check, judge(value));
      return value;
    } catch (error) {
      this.fail(check, error, fix);
      return undefined;
    }
  }

  skip(checks: string[], needs: string): void {
    for (const check of checks) this.add(check, notChecked(`It needs ${needs}. Fix that first.`));
  }
}
