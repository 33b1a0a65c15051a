/* global process */
import { spawnSync } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import { processEnvironment, runCli } from '../../dist/main.js';

const machine = processEnvironment();

async function runCam({ args, cwd, vars }) {
  const result = { stdout: '', stderr: '' };
  const collect = (name) =>
    new Writable({
      write(chunk, _encoding, done) {
        result[name] += chunk;
        done();
      },
    });
  const streams = { stdin: Readable.from([]), stdout: collect('stdout'), stderr: collect('stderr') };
  try {
    result.status = await runCli(args, { ...machine, ...streams, home: vars.HOME, cwd, vars });
  } catch (error) {
    result.stderr += error.stack;
  }
  return result;
}

function runGit({ args, cwd, vars }) {
  const { status, stdout, stderr } = spawnSync('git', args, {
    cwd,
    env: vars,
    encoding: 'utf8',
    maxBuffer: 1e9,
  });
  return { status, stdout, stderr };
}

process.on('message', async (request) =>
  process.send(request.program === 'git' ? runGit(request) : await runCam(request)),
);
