// Loaded with --require. Runs SABOTAGE.action at the nth call of the given file system functions.
/* global process, require */
/* eslint-disable @typescript-eslint/no-require-imports */
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');

const { calls, nth, times = 1, action, path = '', command, report } = JSON.parse(process.env.SABOTAGE);
const { unlinkSync, openSync, writeSync } = fs;
const log = openSync(report, 'a');
const note = (entry) => writeSync(log, `${JSON.stringify(entry)}\n`);
let count = 0;
let isInside = false;

// Whatever CAM or this file starts runs undisturbed.
delete process.env.NODE_OPTIONS;

// The loader saves compiled code on some runs only, which would change the count of writes.
require('node:vm').Script.prototype.createCachedData = () => {
  throw new Error('not under sabotage');
};

// CAM waits for a file that is held open, and a test need not.
Atomics.wait = (_array, _index, _value, pause) => note({ pause });

function fail(target) {
  note({ struck: true });
  if (action.startsWith('SIG')) process.kill(process.pid, action);
  else if (action === 'vanish') unlinkSync(target);
  else throw Object.assign(new Error(`${action}: failed, write`), { code: action, syscall: 'write' });
}

function interfere() {
  const { status } = spawnSync(command[0], command.slice(1));
  note({ struck: true, status });
}

for (const name of calls) {
  const original = fs[name];
  fs[name] = (...args) => {
    // Node's appendFileSync calls writeFileSync, and that is one write.
    if (isInside || !String(args[0]).includes(path)) return original(...args);
    const isDue = ++count >= nth && count < nth + times;
    note({ call: name, path: String(args[0]) });
    if (isDue && !command) fail(args[0]);
    isInside = true;
    try {
      return original(...args);
    } finally {
      isInside = false;
      // After the call: no program can defend the instant between its last look at a file and the rename.
      if (isDue && command) interfere();
    }
  };
}
require('node:module').syncBuiltinESMExports();
