import type { Git } from './git.js';

/** A URL as it may be shown and remembered. */
export function withoutCredentials(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/i, '$1');
}

/** The same for each way to reach one repository: `git@host:team/app.git` and `https://host/team/app`. */
export function nameRepository(url: string): string {
  return url
    .replace(/^[a-z+]+:\/\//i, '')
    .replace(/^[^/]*@/, '')
    .replace(/^([^/]{2,}):(?!\d+\/)/, '$1/')
    .replace(/(?:\/?\.git)?\/*$/, '');
}

export function readGitConfig(git: Git, key: string, ...options: string[]): string | undefined {
  return git.ask(['config', ...options, '--get', key])?.trim();
}
