// Bundling the workflows here saves every worker two seconds and 150 MB at start.
import { chmodSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

const workflowsPath = resolve('dist/workflows/index.js');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
writeFileSync('dist/workflows.bundle.js', code);
chmodSync('dist/cli/main.js', 0o755);
