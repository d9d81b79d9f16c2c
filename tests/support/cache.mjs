// A cache of build products, keyed by content, that checkouts and parallel tests share.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deps } from './paths.mjs';

/**
 * Where `cached` keeps the directory for this key.
 * @param {unknown[]} key Everything that the result depends on: bytes, or JSON values.
 */
export function cachePath(key) {
  const hash = createHash('sha256');
  for (const part of key) {
    hash.update(part instanceof Uint8Array ? part : JSON.stringify(part ?? null)).update('\0');
  }
  return join(deps, 'fixtures', hash.digest('hex').slice(0, 20));
}

/**
 * Returns the directory that `make` filled for this key, calling it only if there is none yet.
 * The directory appears whole or not at all, and must not be changed afterwards.
 * @param {unknown[]} key
 * @param {(dir: string) => void} make
 */
export function cached(key, make) {
  const dir = cachePath(key);
  if (existsSync(dir)) return dir;

  mkdirSync(dirname(dir), { recursive: true });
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
