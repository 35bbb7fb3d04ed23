import { openServices, type Services } from '../activities/services.ts';
import type { Config } from '../config/settings.ts';

export async function withServices<T>(config: Config, work: (services: Services) => Promise<T>): Promise<T> {
  const services = await openServices(config);
  try {
    return await work(services);
  } finally {
    await services.close();
  }
}
