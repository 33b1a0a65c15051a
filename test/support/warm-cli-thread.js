/* global URL */
import { fork } from 'node:child_process';
import { workerData } from 'node:worker_threads';

// A test waits without an event loop, so this thread talks to the process for it.

const { port, isDone, pid } = workerData;
const child = fork(new URL('./warm-cli-process.js', import.meta.url), {
  execArgv: [],
  serialization: 'advanced',
});
pid[0] = child.pid;

function answer(result) {
  port.postMessage(result);
  Atomics.store(isDone, 0, 1);
  Atomics.notify(isDone, 0);
}

port.on('message', (request) => child.send(request));
child.on('message', answer);
child.on('exit', (status, signal) => {
  pid[0] = 0;
  answer({ stdout: '', stderr: `The warm process ended with ${signal ?? status}.` });
});
