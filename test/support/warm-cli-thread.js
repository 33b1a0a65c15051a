import { Readable, Writable } from 'node:stream';
import { workerData } from 'node:worker_threads';
import { processEnvironment, runCli } from '../../dist/main.js';

const { port, isDone } = workerData;
const machine = processEnvironment();

port.on('message', async ({ args, cwd, vars }) => {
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
  port.postMessage(result);
  Atomics.store(isDone, 0, 1);
  Atomics.notify(isDone, 0);
});
