// What the Node workloads share. They drive the corpus's modules on inputs small enough to repeat.
import { createHash } from 'node:crypto';
import { readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [packages, count] = process.argv.slice(2);

export const importPackage = (file) => import(pathToFileURL(join(packages, file)));
export const readPackage = (file) => readFileSync(join(packages, file));

/** Runs `lap` as often as the command line says, between marks, and prints a checksum. */
export async function runLaps(name, lap) {
  let result;
  writeSync(2, '@lap\n');
  for (let i = 0; i < Number(count); i++) {
    result = await lap();
    writeSync(2, '@lap\n');
  }
  console.log(name, createHash('sha256').update(result).digest('hex').slice(0, 16));
}
