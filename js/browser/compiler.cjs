// Sends each module that the page compiles to wasmscope, which answers with its instrumented form.
'use strict';

const { customSections, exportIndices, hasCode, isModule } = require('../core/binary.cjs');
const { concat } = require('../core/chunks.cjs');
const { needsGuards } = require('../core/guards.cjs');
const { LAYOUT_SECTION } = require('../core/instrumented.cjs');
const origins = require('../core/origins.cjs');
const { wrapFunction, wrapGetter } = require('../core/patch.cjs');

/** @import {Compiler, Substitute} from '../core/api.cjs' */
/** @import {Host} from '../core/host.cjs' */
/** @import {Identity} from '../core/origins.cjs' */
/** @import {Head, Link, Message} from './link.cjs' */
/** @import {Config} from './main.cjs' */

/** The browser limits the size of one message. */
const PIECE = 16 << 20;
const REMEMBERED_DOWNLOADS = 64;
const WEB_URL = /^https?:/;

/** @type {Map<number, string>} The URLs of the modules that were downloaded lately, by size. */
const downloads = new Map();

/** @type {<T>(contents: T, url: string) => T} */
function noteDownload(contents, url) {
  const bytes = contents instanceof ArrayBuffer ? new Uint8Array(contents) : contents;
  if (bytes instanceof Uint8Array && isModule(bytes) && WEB_URL.test(url)) {
    downloads.set(bytes.length, url);
    if (downloads.size > REMEMBERED_DOWNLOADS) downloads.delete([...downloads.keys()][0]);
  }
  return contents;
}

function watchDownloads() {
  for (const name of globalThis.Response ? ['arrayBuffer', 'bytes'] : []) {
    wrapFunction(Response.prototype, name, (original, self) =>
      original.call(self).then((/** @type {unknown} */ body) => noteDownload(body, self.url)),
    );
  }
  wrapGetter(globalThis.XMLHttpRequest?.prototype, 'response', (body, request) =>
    noteDownload(body, request.responseURL),
  );
}

function callingScript() {
  const files = origins.callSites(16).map((site) => site.getFileName());
  const script = files.find((file) => file && /^(https?|file):/.test(file));
  return script ? origins.publicPart(script) : undefined;
}

/**
 * Sends all but the last piece, and gives the arguments of the message that carries that one.
 * @type {(link: Link, bytes: Uint8Array, identity: Identity) => [Head, Uint8Array]}
 */
function upload(link, bytes, identity) {
  let at = 0;
  for (; bytes.length - at > PIECE; at += PIECE) {
    link.tell({ op: 'piece' }, bytes.subarray(at, at + PIECE));
  }
  return [{ op: 'module', ...identity }, bytes.subarray(at)];
}

/**
 * The exchange for one module. It yields each request, and is given the reply.
 * @param {[Head, Uint8Array?]} request
 * @returns {Generator<[Head, Uint8Array?], {bytes?: Uint8Array<ArrayBuffer>, refusal?: string}, Message | undefined>}
 */
function* download(request) {
  const pieces = [];
  for (let offset = 0; ;) {
    const reply = yield request;
    if (!reply) return { refusal: 'it was compiled synchronously where the page cannot wait' };
    const { refusal, module, size } = reply.head;
    if (refusal) return { refusal };
    pieces.push(reply.body);
    offset += reply.body.length;
    if (offset >= size) return { bytes: pieces.length > 1 ? concat(pieces) : reply.body };
    request = [{ op: 'rest', module, offset }];
  }
}

/** @type {(link: Link, steps: ReturnType<typeof download>) => {bytes?: any, refusal?: string}} */
function runNow(link, steps) {
  let step = steps.next();
  while (!step.done) step = steps.next(link.askNow(...step.value));
  return step.value;
}

/** @type {(...args: Parameters<typeof runNow>) => Promise<ReturnType<typeof runNow>>} */
async function runLater(link, steps) {
  let step = steps.next();
  while (!step.done) step = steps.next(await link.ask(...step.value));
  return step.value;
}

/**
 * @param {Config} config
 * @param {Link} link
 * @param {Host} host
 * @returns {Compiler}
 */
function browserCompiler({ tool, takesStacks, globs, largestModule }, link, host) {
  /** @type {(bytes: Uint8Array, identity: Identity, canWait: boolean) => Substitute | undefined} */
  function take(given, identity, canWait) {
    const original = given.slice();
    /** @type {(result: ReturnType<typeof runNow>) => Substitute} */
    const substitute = ({ bytes, refusal }) => ({
      bytes,
      compiled(module) {
        const known = { original, exportIndices: exportIndices(original) };
        Object.assign(host.moduleInfo(module) ?? {}, known);
      },
      unused(reason) {
        const why = refusal ?? `the browser rejected its instrumented form (${reason})`;
        host.warn(`${identity.name} ran as it is, and is not in this report: ${why}`);
      },
    });
    if (original.length > largestModule) {
      return substitute({ refusal: `it is larger than ${largestModule >> 20} MiB` });
    }
    if (tool === 'profile') return void link.tell(...upload(link, original, identity));
    if (customSections(original, LAYOUT_SECTION).length > 0) {
      return substitute({ refusal: 'it is instrumented already' });
    }
    const steps = download(upload(link, original, identity));
    return canWait
      ? { later: runLater(link, steps).then(substitute) }
      : substitute(runNow(link, steps));
  }

  watchDownloads();
  return {
    instruments: tool !== 'profile',
    guards: needsGuards(tool, takesStacks),
    rewrites: true,
    synchronous: false,
    begin(canWait) {
      const script = callingScript();
      return (bytes, streamedFrom) => {
        if (!hasCode(bytes)) return undefined;
        const url = WEB_URL.test(streamedFrom ?? '') ? streamedFrom : downloads.get(bytes.length);
        const identity = url ? origins.identifyUrl(url) : origins.identifyInline(bytes, script);
        const chosen = origins.isChosen(globs, identity, script);
        return chosen ? take(bytes, identity, canWait) : undefined;
      };
    },
  };
}

module.exports = { browserCompiler };
