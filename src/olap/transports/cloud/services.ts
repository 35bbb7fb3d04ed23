// How each service gets from an address to the cluster that speaks XMLA. Microsoft documents none of it.
import { z } from 'zod';
import { badInput } from '../../../common/failure.ts';
import { keepSecret } from '../../../common/secrets.ts';
import { sameName } from '../../../common/text.ts';
import type { CloudAddress } from '../../../config/cloud.ts';
import type { Token } from '../../login/entra.ts';
import { type Gateway, lookUp } from './gateway.ts';

export interface Cluster {
  url: URL;
  serverName: string;
  /** Gives the Authorization header, from a valid Entra token. */
  authorize(gateway: Gateway, bearer: string, dataset?: string): Promise<string>;
}

export interface Service {
  label: string;
  scope: string;
  hosts: RegExp;
  /** The last four ask for plain XML: neither binary nor compressed. */
  flags: string;
  locate(gateway: Gateway, bearer: string): Promise<Cluster>;
}

/** Power BI does not say how long its own token lasts. Microsoft's client keeps one for five minutes. */
const EXCHANGED_USE_MS = 4 * 60_000;
const EXCHANGED_SECRECY_MS = 2 * 3_600_000;

const resolved = z.object({ clusterFQDN: z.string().min(1), coreServerName: z.string() });
const workspaces = z.array(z.object({ id: z.string(), name: z.string().nullish(), capacityUri: z.string().nullish() }));
const exchanged = z.object({ Token: z.string().min(1) });

export function serviceAt(address: CloudAddress): Service {
  return address.service === 'asazure' ? azure(address) : powerBi(address);
}

function azure({ host, name }: CloudAddress): Service {
  return {
    label: `Azure Analysis Services at ${host}/${name}`,
    scope: `https://${host}/.default`,
    hosts: /^([a-z\d-]+\.)+asazure\.windows\.net$/,
    flags: '1,0,0,0,0',
    locate: async (gateway) => ({
      ...(await resolveCluster(gateway, host, { serverName: name })),
      authorize: (_gateway, bearer) => Promise.resolve(`Bearer ${bearer}`),
    }),
  };
}

function powerBi({ host, name }: CloudAddress): Service {
  return {
    label: `Power BI workspace "${name}"`,
    scope: 'https://analysis.windows.net/powerbi/api/.default',
    hosts: /^(api\.powerbi\.com|([a-z\d-]+\.)+(analysis|pbidedicated)\.windows\.net)$/,
    flags: '0,0,0,0,0',
    async locate(gateway, bearer) {
      const all = await lookUp(gateway, `https://${host}/powerbi/databases/v201606/workspaces`, workspaces, { bearer });
      const [workspace, twin] = all.filter((each) => sameName(each.name ?? '', name));
      if (!workspace) throw badInput('the identity sees no such workspace. Check server.url, and add it as a member.');
      if (twin) throw badInput('the identity sees several workspaces of that name. Rename one.');
      const [, rollout, capacity] = /^pbidedicated:\/\/([^/]+)\/([^/]+)/.exec(workspace.capacityUri ?? '') ?? [];
      if (!rollout || !capacity) {
        throw badInput('it has no XMLA endpoint. Assign it to a Premium, Premium Per User or Fabric capacity.');
      }
      const request = { databaseName: null, premiumPublicXmlaEndpoint: true, serverName: capacity };
      return {
        ...(await resolveCluster(gateway, rollout, request)),
        authorize: tokenExchange(host, { capacityObjectId: capacity, workspaceObjectId: workspace.id }),
      };
    },
  };
}

async function resolveCluster(gateway: Gateway, host: string, json: object): Promise<Omit<Cluster, 'authorize'>> {
  const cluster = await lookUp(gateway, `https://${host}/webapi/clusterResolve`, resolved, { json });
  return { url: new URL(`https://${cluster.clusterFQDN}/webapi/xmla`), serverName: cluster.coreServerName };
}

/** Power BI's clusters do not accept an Entra token. It is exchanged for a token of Power BI's own. */
function tokenExchange(host: string, workspace: object): Cluster['authorize'] {
  const tokens = new Map<string | undefined, Token>();
  return async (gateway, bearer, dataset) => {
    let token = tokens.get(dataset);
    if (!token || Date.now() >= token.renewAt) {
      const request = { bearer, json: { ...workspace, datasetName: dataset ?? null } };
      const answer = await lookUp(gateway, `https://${host}/metadata/v201606/generateastoken`, exchanged, request);
      keepSecret(answer.Token, Date.now() + EXCHANGED_SECRECY_MS);
      token = { value: answer.Token, renewAt: Date.now() + EXCHANGED_USE_MS };
      tokens.set(dataset, token);
    }
    return `MwcToken ${token.value}`;
  };
}
