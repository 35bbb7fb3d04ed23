import { unique } from '../../common/collections.ts';
import { redact } from '../../common/secrets.ts';
import { clip, count } from '../../common/text.ts';
import { Refusal } from '../olap.ts';

/** One Error or Warning of an answer. */
export interface ServerMessage {
  /** An unsigned HRESULT, or 0. */
  code: number;
  text: string;
}

/** Likeliest root cause first. An `echo` only says that something else went wrong. */
const CAUSES = {
  lock: { kind: 'Busy', ground: 'lock' },
  sourceBusy: { kind: 'Busy', ground: 'source' },
  memory: { kind: 'Busy', ground: 'other' },
  source: { kind: 'Failed', ground: 'source' },
  key: { kind: 'Failed', ground: 'key', fix: 'Add the missing member to its dimension table, or correct the fact.' },
  session: { kind: 'Busy', ground: 'other' },
  rights: { kind: 'Failed', ground: 'other', fix: 'Make the account an administrator of the database.' },
  unknown: { kind: 'Failed', ground: 'other' },
  echo: { kind: 'Failed', ground: 'other' },
} as const;
type Cause = keyof typeof CAUSES;
const RANKING = Object.keys(CAUSES);

const KEY_NOT_FOUND = 0x411f0001;
const OLE_DB_ERRORS = [0xc1210003, 0xc1060000];
const SIGNS: [Cause, number[], RegExp][] = [
  [
    'lock',
    [0xc11c0009],
    /deadlock|acquire one or more locks|locking conflict|lock (request )?time.?out|commit ?time.?out/i,
  ],
  ['memory', [], /memory pressure/i],
  ['session', [0xc10c000a], /session\b[^.]*\b(cancell?ed|cannot be found|not found|expired|does not exist)/i],
  ['rights', [0xc1180076], /needs to be an administrator/i],
  ['echo', [0xc11c0006, 0xc1000007], /another operation in the transaction failed|terminated unsuccessfully/i],
];
/** SQLSTATEs for a time-out, a lost link and a deadlock at the source. They read the same in every language. */
const TRANSIENT_STATE = /\b(HYT0[01]|08S01)\b|;\s*(0800[1367]|40001|40P01)\b/;
const OTHER_STATE = /;\s*(?!HY008)[0-9A-Z]{2}\d[0-9A-Z]{2}\b/;

/** The byte limit of each message shown, so that the messages and a fix fit in what Temporal keeps of a failure. */
const ROOM = [700, 300, 300];

function findCause({ code, text }: ServerMessage): Cause {
  // Quoted names are not matched, since a cube may be called 'Deadlocks'. An apostrophe in a word is no quote.
  const wording = text.replace(/(?<!\p{L})'[^']*'(?!\p{L})/gu, '');
  if (code === KEY_NOT_FOUND || /attribute key (cannot be|was not) found/i.test(wording)) return 'key';
  if (TRANSIENT_STATE.test(wording)) return 'sourceBusy';
  if (/\bHY008\b/.test(wording) && !OTHER_STATE.test(wording)) return 'echo';
  if (OLE_DB_ERRORS.includes(code) || /OLE DB.{1,10}ODBC/.test(wording)) return 'source';
  return SIGNS.find(([, codes, pattern]) => codes.includes(code) || pattern.test(wording))?.[0] ?? 'unknown';
}

/** One failure brings many errors in no useful order. This leads with the cause and leaves out its echoes. */
export function buildRefusal(errors: ServerMessage[], warnings: ServerMessage[]): Refusal {
  if (errors.length === 0) {
    const said = summary(warnings);
    return new Refusal('Failed', `Analysis Services reported an exception without an error. ${said}`.trim(), 'other');
  }
  // The table, column and value of a missing key come as a warning, beside an error that says little.
  const ranked = [...errors, ...warnings.filter((each) => findCause(each) === 'key')]
    .map((message) => ({ ...message, cause: findCause(message) }))
    .sort((a, b) => RANKING.indexOf(a.cause) - RANKING.indexOf(b.cause));
  const root = CAUSES[ranked[0]!.cause];
  const telling = ranked.filter((each) => each.cause !== 'echo');
  const fix = 'fix' in root ? ` ${root.fix}` : '';
  return new Refusal(root.kind, summary(telling.length > 0 ? telling : ranked) + fix, root.ground);
}

export function distinctTexts(messages: ServerMessage[]): string[] {
  return unique(messages.map(({ code, text }) => redact(text.trim()) || `Code 0x${code.toString(16)}.`));
}

function summary(messages: ServerMessage[]): string {
  const texts = distinctTexts(messages);
  const shown = texts.slice(0, ROOM.length).map((text, i) => clipBytes(text, ROOM[i]!));
  const more = texts.length - shown.length;
  return shown.join(' ') + (more > 0 ? ` (And ${count(more, 'more message')}.)` : '');
}

function clipBytes(text: string, most: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(most));
  return clip(text, read);
}
