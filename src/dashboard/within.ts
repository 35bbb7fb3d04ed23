import { Failure } from '../common/failure.ts';

/** Stops waiting after `ms`. The work itself goes on. */
export function within<T>(ms: number, silent: string, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Failure('Unreachable', `${silent} within ${ms / 1000} s.`)), ms);
    work.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}
