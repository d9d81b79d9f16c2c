// Runs an export of an AssemblyScript module, under an Rtrace class if one is named:
//   node host.mjs MODULE EXPORT ARGUMENT [PATH OF A MODULE THAT EXPORTS Rtrace]
import { readFileSync } from 'node:fs';

const [path, name, argument, tracer] = process.argv.slice(2);
const memory = new WebAssembly.Memory({ initial: 1 });
const fail = (error) => {
  throw error;
};
const imports = { env: { memory, abort: () => fail(new Error('abort')) } };
if (tracer) {
// Rtrace calls it with no receiver, which Node refuses.
performance.now = performance.now.bind(performance);
  const { Rtrace } = await import(tracer);
  new Rtrace({ onerror: fail, getMemory: () => memory }).install(imports);
}
const { instance } = await WebAssembly.instantiate(readFileSync(path), imports);
console.log(`result ${instance.exports[name](Number(argument))}`);
