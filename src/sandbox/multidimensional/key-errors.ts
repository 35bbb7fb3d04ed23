import type { XmlElement } from '../../common/xml.ts';
import { CODES, errorMessage, ServerError, type Message } from '../xmla/errors.ts';
import { setting } from './objects.ts';
import type { Item } from './views.ts';

const PROBLEMS = {
  KeyNotFound: ['ReportAndContinue', 'The attribute key cannot be found'],
  NullKeyNotAllowed: ['ReportAndContinue', 'A null attribute key is not allowed'],
  KeyDuplicate: ['IgnoreError', 'A duplicate attribute key has been found'],
  NullKeyConvertedToUnknown: ['IgnoreError', 'A null attribute key was converted to the unknown member'],
} as const;
const MOST_WARNINGS = 100;

/** Applies an ErrorConfiguration to one object's processing. By default the first missing key fails it. */
export class KeyErrors {
  readonly discards: boolean;
  private count = 0;

  constructor(
    private readonly configuration: XmlElement | undefined,
    private readonly warnings: Message[],
  ) {
    this.discards = setting(configuration, 'KeyErrorAction') === 'DiscardRecord';
  }

  report(problem: keyof typeof PROBLEMS, items: Item[], values: string[], dimension: string, rows: number): void {
    const [byDefault, wording] = PROBLEMS[problem];
    const response = setting(this.configuration, problem) ?? byDefault;
    if (response === 'IgnoreError') return;
    const where = items.map(
      ({ tableId, column }, i) => `Table: '${tableId}', Column: '${column}', Value: '${values[i]}'`,
    );
    const text = `Errors in the OLAP storage engine: ${wording} when processing: ${where.join('; ')}. The dimension is '${dimension}'.`;
    const warning: Message = {
      kind: 'Warning',
      code: CODES[problem === 'KeyNotFound' ? 'keyNotFound' : 'problemsLogged'],
      text,
    };
    const limit = Number(setting(this.configuration, 'KeyErrorLimit') ?? 0);
    this.count += rows;
    const over = limit >= 0 && this.count > limit;
    if (
      response === 'ReportAndStop' ||
      (over && setting(this.configuration, 'KeyErrorLimitAction') !== 'StopLogging')
    ) {
      // The key is named only in the warning.
      const ended = 'The process operation ended because the number of errors reached the defined limit.';
      throw new ServerError([warning, errorMessage(CODES.processing, `Errors in the OLAP storage engine: ${ended}`)]);
    }
    if (!over && this.warnings.length < MOST_WARNINGS) this.warnings.push(warning);
  }
}
