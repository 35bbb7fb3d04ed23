// A request to process one object, from whoever asks to its answer.
import { badInput } from '../common/failure.ts';
import { fold, suggest } from '../common/text.ts';

/** The width of the request table's columns. */
export const MOST_NAME_LENGTH = 200;

export const OBJECT_TYPES = ['database', 'cube', 'dimension', 'measure group', 'partition'] as const;

export type ObjectType = (typeof OBJECT_TYPES)[number];

export function parseObjectType(typed: string): ObjectType {
  const squeezed = (text: string): string => fold(text).replace(/[\s_-]/g, '');
  const wanted = squeezed(typed) === 'table' ? 'measuregroup' : squeezed(typed);
  const type = OBJECT_TYPES.find((each) => squeezed(each) === wanted);
  if (type) return type;
  throw badInput(`"${typed}" is not an object type. ${suggest(typed, OBJECT_TYPES)}`);
}

/** The input of `processRequest`. Names and types match in any letter case, and an object may be given by its ID. */
export interface ProcessRequest {
  objectType: ObjectType | (string & {});
  objectName: string;
  /** These three are needed only where the name is not unique. */
  database?: string;
  cube?: string;
  measureGroup?: string;
  processType?: string;
  from?: string;
  to?: string;
  /** A repeated ID runs once. */
  id?: string;
}

/** A request as the request table holds it. */
export interface Request extends ProcessRequest {
  id: string;
  database: string;
  /** It came through the keeper, as a signal or an Update. Nobody waits for its answer, so it outlasts an outage instead of failing. */
  signal?: boolean;
}

export interface ProcessResult {
  id: string;
  database: string;
  /** 0 done, 1 failed, 2 bad input, 3 a server is unreachable. */
  returnCode: number;
  message: string;
}

/** The input of `reprocess`, as a signal, an Update or a command. A bare string is taken as the measure group. */
export interface ReprocessInput {
  measureGroup: string;
  cube?: string;
  /** Dates in the database's time zone. A `to` without a time includes that whole day. */
  from?: string;
  to?: string;
  partition?: string;
  /** A repeated ID runs once. */
  id?: string;
}

/** To reprocess is to ask for a full process of a measure group, or of one of its partitions. */
export function toProcessRequest({ measureGroup, partition, cube, from, to, id }: ReprocessInput): ProcessRequest {
  const object =
    partition === undefined
      ? { objectType: 'measure group', objectName: measureGroup }
      : { objectType: 'partition', objectName: partition, measureGroup };
  return { ...object, cube, from, to, id, processType: 'Full' };
}
