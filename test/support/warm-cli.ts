import {
  getEnvironmentData,
  MessageChannel,
  receiveMessageOnPort,
  setEnvironmentData,
  Worker,
} from 'node:worker_threads';

// Starting Node takes far longer than most commands, so the built CLI stays loaded in a process. That also
// starts git, since a fork costs in proportion to memory, and jest's is large.

// Jest loads this module afresh for each test file, and the process should serve them all.
const HELPER = 'warm CLI';

function start() {
  const { port1, port2 } = new MessageChannel();
  const [isDone, pid] = [0, 1].map(() => new Int32Array(new SharedArrayBuffer(4)));
  const worker = new Worker(new URL('./warm-cli-thread.js', import.meta.url), {
    workerData: { port: port2, isDone, pid },
    transferList: [port2],
  });
  worker.unref();
  return { port: port1, isDone, pid };
}

/** `program` is `cam` or `git`. */
export function runWarm(program, args, cwd, vars, timeout) {
  if (!getEnvironmentData(HELPER)?.pid[0]) setEnvironmentData(HELPER, start());
  const { port, isDone, pid } = getEnvironmentData(HELPER);
  Atomics.store(isDone, 0, 0);
  port.postMessage({ program, args, cwd, vars });
  if (Atomics.wait(isDone, 0, 0, timeout) === 'timed-out') {
    if (pid[0]) process.kill(pid[0]);
    setEnvironmentData(HELPER, undefined);
    throw new Error(`${program} ${args.join(' ')} did not end`);
  }
  return { ...receiveMessageOnPort(port).message };
}
