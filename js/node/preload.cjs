// The entry point that NODE_OPTIONS names, for every process and worker of the command.
'use strict';

try {
  const config = require('./config.cjs').takeConfig();
  // There is no WebAssembly under --jitless.
  if (config && typeof WebAssembly === 'object') {
    require('./head-start.cjs').startWatcherIfLikely(config);
    require('./session.cjs').start(config);
  } else if (config?.tool === 'profile') {
    require('./sampler.cjs')(config);
  }
} catch (error) {
  // As under --permission. The application comes first.
  require('node:fs').writeSync(2, `wasmscope: process ${process.pid} is not watched: ${error}\n`);
}

// The application may look through the loaded modules, or reload them all.
const ours = require('node:path').dirname(__dirname);
for (const file of Object.keys(require.cache)) {
  if (file.startsWith(ours)) delete require.cache[file];
}
