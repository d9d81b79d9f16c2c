// Everything that a test needs, from one import.
export * from './browser.mjs';
export * from './compile.mjs';
export * from './paths.mjs';
export * from './process.mjs';
export * from './programs.mjs';
export * from './sandbox.mjs';
