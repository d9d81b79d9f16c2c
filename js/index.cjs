// What the npm package exports. js/build.mjs makes one ES module of it.
'use strict';

const { Recorder } = require('./core/recorder.cjs');

const { Rtrace, BLOCK_OVERHEAD, OBJECT_OVERHEAD, TOTAL_OVERHEAD } = require('./core/rtrace.cjs');

module.exports = { Rtrace, BLOCK_OVERHEAD, OBJECT_OVERHEAD, TOTAL_OVERHEAD, Recorder };
