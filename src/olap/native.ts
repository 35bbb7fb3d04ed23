import type { Native } from '../planning/plan.ts';

export interface NativeOwner {
  name: string;
  native?: Native;
}

interface NativeKind<T> {
  wrap(definition: T): Native;
  /** Gives `undefined` if the owner has no definition of this kind. */
  find(owner: NativeOwner): T | undefined;
  read(this: void, owner: NativeOwner): T;
}

/** Typed access to the `native` field of a partition, group or model, for one kind of definition. */
export function nativeKind<T>(kind: string): NativeKind<T> {
  const find = ({ native }: NativeOwner): T | undefined =>
    native?.kind === kind ? (native.definition as T) : undefined;
  return {
    wrap: (definition) => ({ kind, definition, toJSON: leaveOut }),
    find,
    read(owner) {
      const definition = find(owner);
      if (definition === undefined) throw new Error(`The ${kind} "${owner.name}" was not read from the server.`);
      return definition;
    },
  };
}

const leaveOut = (): undefined => undefined;
