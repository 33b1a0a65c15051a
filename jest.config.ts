import type { Config } from 'jest';

export default {
  roots: ['test'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: {
    '\\.ts$': [
      'ts-jest',
      { useESM: true, tsconfig: { module: 'ESNext', moduleResolution: 'bundler', esModuleInterop: true } },
    ],
  },
  setupFilesAfterEnv: ['./test/support/setup.ts'],
  maxWorkers: '100%',
  testTimeout: 300_000,
} satisfies Config;
