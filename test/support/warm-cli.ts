import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';

// Starting Node takes far longer than most commands, so the built CLI stays loaded in a thread.

let thread;

function start() {
  const { port1, port2 } = new MessageChannel();
  const isDone = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(new URL('./warm-cli-thread.js', import.meta.url), {
    workerData: { port: port2, isDone },
    transferList: [port2],
  });
  return { worker, port: port1, isDone };
}

export function runWarm(args, cwd, vars, timeout) {
  const { port, isDone } = (thread ??= start());
  Atomics.store(isDone, 0, 0);
  port.postMessage({ args, cwd, vars });
  if (Atomics.wait(isDone, 0, 0, timeout) === 'timed-out') {
    void stopWarm();
    throw new Error(`cam ${args.join(' ')} did not end`);
  }
  return { ...receiveMessageOnPort(port).message };
}

export function stopWarm() {
  const ending = thread?.worker.terminate();
  thread = undefined;
  return ending;
}
