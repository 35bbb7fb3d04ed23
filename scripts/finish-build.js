// Bundling the workflows here saves every worker two seconds and 150 MB at start.
import { chmodSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { jsonSchema } from '../dist/config/json-schema.js';

const workflowsPath = resolve('dist/workflows/index.js');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
writeFileSync('dist/workflows.bundle.js', code);
writeFileSync('dist/cubekeeper.schema.json', JSON.stringify(jsonSchema(), undefined, 2));
chmodSync('dist/cli/main.js', 0o755);
