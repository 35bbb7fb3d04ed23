// Addresses of Azure Analysis Services and Power BI, and the login that goes with them.
import { badInput } from '../common/failure.ts';
import type { ServerConfig } from './settings.ts';

export interface CloudAddress {
  service: 'asazure' | 'powerbi';
  host: string;
  /** Of the server, or of the workspace. */
  name: string;
}

const FORMS = {
  asazure: {
    pattern: /^asazure:\/\/([a-z\d-]+\.asazure\.windows\.net)\/([a-z][a-z\d]*(?::rw)?)\/?$/i,
    example: 'asazure://REGION.asazure.windows.net/SERVER',
  },
  powerbi: {
    pattern: /^powerbi:\/\/(api\.powerbi\.com)\/v1\.0\/[\w.-]+\/([^/]+)\/?$/i,
    example: 'powerbi://api.powerbi.com/v1.0/myorg/WORKSPACE',
  },
};

function findService(url: string): CloudAddress['service'] | undefined {
  return (['asazure', 'powerbi'] as const).find((service) => url.toLowerCase().startsWith(`${service}:`));
}

/** Gives `undefined` for any other scheme. It is no `URL`, which would cut a workspace's name at `#` or `?`. */
export function cloudAddress(url: string): CloudAddress | undefined {
  const service = findService(url);
  if (!service) return undefined;
  const [, host, name] = FORMS[service].pattern.exec(url) ?? [];
  if (!host || !name)
    throw badInput(`Expected an address like ${FORMS[service].example}, in Microsoft's public cloud.`);
  try {
    return { service, host: host.toLowerCase(), name: decodeURIComponent(name) };
  } catch {
    throw badInput("Write each % in the workspace's name as %25.");
  }
}

export function defaultAuth({ url, user, password }: Omit<ServerConfig, 'auth'>): ServerConfig['auth'] {
  if (findService(url)) return 'entra';
  return user || password ? 'basic' : 'anonymous';
}

/** Each is a key, and the rest of a sentence about it. */
export function entraProblems(server: ServerConfig): [keyof ServerConfig, string][] {
  const { url, auth, tenant, user, password } = server;
  if (!findService(url)) {
    if (auth === 'entra') return [['auth', 'is entra, which needs an asazure:// or powerbi:// address.']];
    return tenant ? [['tenant', 'is only for asazure:// and powerbi:// addresses. Remove it.']] : [];
  }
  if (auth !== 'entra') return [['auth', `is ${auth}, but this address takes only entra. Remove it.`]];
  if (tenant && !/^[a-z\d.-]+$/i.test(tenant)) return [['tenant', "is not a tenant's ID or domain name."]];
  // An empty password must not turn a service principal into whoever is logged in on the machine.
  if (user === undefined && password === undefined) return [];
  return (['tenant', 'user', 'password'] as const)
    .filter((key) => !server[key])
    .map((key) => [key, 'is missing. A service principal needs tenant, user (its client ID) and password.']);
}
