// Runs a WASI command under Node, with the working directory as ".".
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { WASI } from 'node:wasi';

const [path, ...args] = process.argv.slice(2);
const preopens = process.env.NO_DIRECTORY ? {} : { '.': '.' };
const wasi = new WASI({ version: 'preview1', args: [basename(path), ...args], preopens });
const module = new WebAssembly.Module(readFileSync(path));
process.exitCode = wasi.start(new WebAssembly.Instance(module, wasi.getImportObject()));
