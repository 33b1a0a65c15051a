import { runCli } from './cli.js';
import { processEnvironment } from './environment.js';

export { processEnvironment, runCli };

export async function main(): Promise<void> {
  process.exitCode = await runCli(process.argv.slice(2), processEnvironment());
}
