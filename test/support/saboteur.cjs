// Loaded with --require. Runs SABOTAGE.action at the nth call of the given file system functions.
/* global process, require */
/* eslint-disable @typescript-eslint/no-require-imports */
const fs = require('node:fs');

const { calls, nth, action, path } = JSON.parse(process.env.SABOTAGE);
const remove = fs.unlinkSync;
let count = 0;

for (const name of calls) {
  const original = fs[name];
  fs[name] = (...args) => {
    if (String(args[0]).includes(path ?? '') && ++count === nth) {
      if (action.startsWith('SIG')) process.kill(process.pid, action);
      else if (action === 'vanish') remove(args[0]);
      else throw Object.assign(new Error(`${action}: failed, write`), { code: action, syscall: 'write' });
    }
    return original(...args);
  };
}
require('node:module').syncBuiltinESMExports();
