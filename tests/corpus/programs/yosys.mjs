// Yosys as a plain WASI command, no JavaScript glue: synthesise yosys.v down to gates.
import { createHash } from 'node:crypto';
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WASI } from 'node:wasi';

const dir = mkdtempSync(join(tmpdir(), 'yosys-'));
copyFileSync(new URL('yosys.v', import.meta.url), join(dir, 'yosys.v'));
const script =
  'read_verilog yosys.v; proc; opt; memory; opt; alumacc; maccmap; simplemap; opt -full; write_verilog out.v';
const wasi = new WASI({
  version: 'preview1',
  args: ['yosys', '-q', '-p', script],
  preopens: { '.': dir },
});

const bytes = readFileSync(
  new URL('node_modules/@yowasp/yosys/gen/yosys.core.wasm', import.meta.url),
);
const { instance } = await WebAssembly.instantiate(bytes, wasi.getImportObject());
process.exitCode = wasi.start(instance);
console.log(
  'yosys',
  createHash('sha256')
    .update(readFileSync(join(dir, 'out.v')))
    .digest('hex')
    .slice(0, 16),
);
rmSync(dir, { recursive: true });
