// Loaded with --require. Reports the process's peak memory as it exits.
/* global process, require */
/* eslint-disable @typescript-eslint/no-require-imports */
process.on('exit', () => {
  // On Linux, maxRSS starts from the size of the parent process.
  const status = process.platform === 'linux' && require('node:fs').readFileSync('/proc/self/status', 'utf8');
  const kilobytes = status ? /VmHWM:\s*(\d+)/.exec(status)[1] : process.resourceUsage().maxRSS;
  process.stderr.write(`\npeak ${kilobytes * 1024}`);
});
