/** How long things may take. The worker supplies it, so that a change never breaks a replay. */
export interface Timeouts {
  /** An activity that is silent for this long is taken for dead. */
  heartbeatMs: number;
  /** The first wait before a retry. It doubles, up to sixty times this. */
  retryMs: number;
  /** How long a slow child holds up the shared commit. */
  stragglerMs: number;
  /** The first wait before the keeper repeats a pass that could not reach a server. */
  recoveryMs: number;
  auditBudgetMs: number;
}
