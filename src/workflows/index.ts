export { databaseKeeper } from './keeper.ts';
export { masterRefresh } from './master.ts';
export { refreshMeasureGroup } from './measure-group.ts';
export { processRequest } from './request.ts';
