/* eslint-disable @typescript-eslint/no-require-imports */
/* global require, process */
// Preloaded into CAM: its time is the real one plus the offset in a file, so that a test can let minutes pass at once.
const { readFileSync } = require('node:fs');

const { now } = Date;
Date.now = () => {
  try {
    return now() + Number(readFileSync(process.env.CLOCK_OFFSET, 'utf8'));
  } catch {
    return now();
  }
};
