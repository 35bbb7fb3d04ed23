// Reads what workflows of format 1 wrote. They listed the database among its measure groups, with an empty label.
import type { Release } from '../contracts/keeper.ts';
import type { Incidents } from './incidents.ts';

const DATABASE_LABEL = '';

const onlyGroups = (labels: string[] = []): string[] => labels.filter((label) => label !== DATABASE_LABEL);

export function upgradeRelease(release: Release): Release {
  const listedAs = (['failed', 'succeeded'] as const).find((list) => release[list]?.includes(DATABASE_LABEL));
  if (!listedAs) return release;
  return {
    ...release,
    databaseHealth: listedAs,
    failed: onlyGroups(release.failed),
    succeeded: onlyGroups(release.succeeded),
  };
}

export function upgradeIncidents<State extends Incidents>(state: State): State {
  if (!state.failing.includes(DATABASE_LABEL)) return state;
  return { ...state, databaseFailing: true, failing: onlyGroups(state.failing) };
}
