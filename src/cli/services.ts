import type { Config } from '../config/settings.ts';
import { openServices, type Services } from '../services/services.ts';

export async function withServices<T>(config: Config, work: (services: Services) => Promise<T>): Promise<T> {
  const services = await openServices(config);
  try {
    return await work(services);
  } finally {
    await services.close();
  }
}
