// Loaded with --require. Reports the process's peak memory as it exits.
/* global process */
process.on('exit', () => process.stderr.write(`\npeak ${process.resourceUsage().maxRSS * 1024}`));
