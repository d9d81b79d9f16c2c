// The entry point that NODE_OPTIONS names, for every process and worker of the command.
'use strict';

const { takeConfig } = require('./config.cjs');

const config = takeConfig();
// There is no WebAssembly under --jitless.
if (config && typeof WebAssembly === 'object') require('./session.cjs').start(config);
else if (config?.tool === 'profile') require('./sampler.cjs')(config);

// The application may look through the loaded modules, or reload them all.
const ours = require('node:path').dirname(__dirname);
for (const file of Object.keys(require.cache)) {
  if (file.startsWith(ours)) delete require.cache[file];
}
