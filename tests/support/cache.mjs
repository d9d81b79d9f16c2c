// A cache of build products, keyed by content, that checkouts and parallel tests share.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { deps } from './paths.mjs';

/**
 * Returns the directory that `make` filled for this key, calling it only if there is none yet.
 * The directory appears whole or not at all, and must not be changed afterwards.
 * @param {unknown[]} key Everything that the result depends on: bytes, or JSON values.
 * @param {(dir: string) => void} make
 */
export function cached(key, make) {
  const hash = createHash('sha256');
  for (const part of key) {
    hash.update(part instanceof Uint8Array ? part : JSON.stringify(part ?? null)).update('\0');
  }
  const home = join(deps, 'fixtures');
  const dir = join(home, hash.digest('hex').slice(0, 20));
  if (existsSync(dir)) return dir;

  mkdirSync(home, { recursive: true });
  const scratch = mkdtempSync(`${dir}.`);
  try {
    make(scratch);
    renameSync(scratch, dir);
  } catch (error) {
    rmSync(scratch, { recursive: true, force: true });
    if (!existsSync(dir)) throw error; // otherwise another process got there first
  }
  return dir;
}
