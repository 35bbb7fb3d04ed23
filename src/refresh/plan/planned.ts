// What the planning of each kind of group is given, and gives back.
import type { Pass } from '../../contracts/passes.ts';
import type { ListedRow } from '../../ledger/listed.ts';
import type { SealedRows } from '../../ledger/seal.ts';
import type { ServerBehaviours } from '../../planning/database-state.ts';
import type { Coverage } from '../../planning/ledger.ts';
import type { ChangeSet } from '../../planning/plan.ts';

export interface PlanOptions extends Pick<Pass, 'asOf' | 'now' | 'audit' | 'confirmDrop'> {
  epoch?: number;
  behaviours: ServerBehaviours;
  /** The rows that this pass has sealed. */
  sealed?: SealedRows;
  /** A dry run plans as if the rows in staging had been sealed. */
  dry?: boolean;
}

export interface Planned {
  changeSets: ChangeSet[];
  warnings?: string[];
  coverage?: Coverage;
  bypassed?: boolean;
  /** The rows of listed_partition that the plan was made from. */
  listed?: ListedRow[];
}
