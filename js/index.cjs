// What the npm package exports. js/build.mjs makes one ES module of it.
'use strict';

const { Recorder } = require('./core/recorder.cjs');

module.exports = { Recorder };
