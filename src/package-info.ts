import { createRequire } from 'node:module';

export const { name: PACKAGE_NAME, version: VERSION } = createRequire(import.meta.url)('../package.json') as {
  name: string;
  version: string;
};
