#!/usr/bin/env node
import { runCli } from '../dist/cli.js';
import { processEnvironment } from '../dist/environment.js';

process.exitCode = await runCli(process.argv.slice(2), processEnvironment());
