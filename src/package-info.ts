import { readFileSync } from 'node:fs';

export const { name: PACKAGE_NAME, version: VERSION } = JSON.parse(
  readFileSync(new URL('../package.json', import.meta.url), 'utf8'),
) as { name: string; version: string };

/** Filled in by the build. Installed from git, CAM may read and redact differently under the same version. */
export const BUILD = process.env.CAM_BUILD ?? VERSION;
