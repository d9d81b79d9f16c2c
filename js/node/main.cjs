// Decides what, if anything, the preload does on this thread.
'use strict';

const config = require('./config.cjs').takeConfig();
if (config && require('node:worker_threads').isMainThread) {
  require('./restart.cjs').restartIfNeeded(config);
}
// There is no WebAssembly under --jitless.
if (config && typeof WebAssembly === 'object') {
  require('./head-start.cjs').startWatcherIfLikely(config);
  require('./session.cjs').start(config);
} else if (config?.tool === 'profile') {
  require('./sampler.cjs').start(config);
}
