// What the npm package exports. The build makes one ES module of it.
export { Recorder } from './core/recorder.cjs';
export { Rtrace, BLOCK_OVERHEAD, OBJECT_OVERHEAD, TOTAL_OVERHEAD } from './core/rtrace.cjs';
