import { Failure } from '../../common/failure.ts';

/** A cell's value, which is 0 when empty. NaN and the infinities come in XML Schema's spelling, or in Windows'. */
export function parseTotal(measure: string, text = ''): number {
  if (/^-?(nan|1\.#(ind|qnan))/i.test(text)) return NaN;
  if (/^-?(inf|1\.#inf)/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (Number.isFinite(Number(text))) return Number(text);
  throw new Failure('Failed', `The total of measure "${measure}" is "${text}", which is not a number.`);
}
