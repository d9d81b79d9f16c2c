// The manual: its commands run and print what it shows, and what it names exists.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import test from 'node:test';
import { needs, root, sandbox, tool, wasmscopeBin } from '../support/index.mjs';
import { scenes } from '../support/manual-scenes.mjs';
import { pages, pipeline, readPage } from '../support/markdown.mjs';
import { needsPerf } from '../support/profile.mjs';

const manual = new Map(pages().map((page) => [page, readPage(page)]));
const examples = [...manual.values()].flatMap((page) => page.examples);

const outside = sandbox();
const overview = outside.ok(['--help']).stdout;
const helps = new Map(
  overview
    .match(/(?<=^ {2})(?!wasmscope)[a-z]+(?= {2})/gm)
    .map((name) => [name, outside.ok([name, '--help']).stdout]),
);
const tools = /^Tools[^]*?\n\n/m.exec(overview)[0].match(/(?<=^ {2})\w+/gm);
const optionsOf = (name) => helps.get(name).match(/(?<=^ {2}(-\w, )?)--?[\w-]+/gm);
const choicesOf = (name) =>
  /recorded by[^]*?\n\n/.exec(helps.get(name))[0].match(/(?<=^ {2})\w+/gm);
const isPlaceholder = (word) => /^[A-Z]+$|\.\.\.|\[/.test(word);

// ---- Names ----

/** Checks the command, the options, and the format, tool or question of `wasmscope WORDS...`. */
function checkWords([name, ...rest], place) {
  if (name === '--help') return;
  assert.ok(helps.has(name), `${place}: there is no command ${name}`);
  const words = rest.map((word) => word.replace(/^\[(--.*)\]$/, '$1'));
  if (words.includes('--')) words.length = words.indexOf('--');
  for (const option of words.flatMap((word) => /^--?[a-z][\w-]*/.exec(word) ?? [])) {
    assert.ok(optionsOf(name).includes(option), `${place}: ${name} has no ${option}`);
  }
  const given = (option) => words.slice(words.indexOf(option) + 1 || Infinity).slice(0, 1);
  const choices = {
    export: () => [given('--format'), choicesOf(name)],
    instrument: () => [given('--tool'), tools],
    query: () => [words.filter((word) => /^[a-z]+$/.test(word)).slice(0, 1), choicesOf(name)],
  };
  const [[chosen], known] = choices[name]?.() ?? [[]];
  assert.ok(!chosen || isPlaceholder(chosen) || known.includes(chosen), `${place}: no ${chosen}`);
}

/** A script of ours names the first option that it lacks, so it must get as far as an extra one. */
function checkScript(words, place) {
  const { stderr } = outside.exec('node', [...words, '--one-too-many'], { cwd: root });
  assert.match(stderr, /Unknown option '--one-too-many'/, `${place}: ${stderr}`);
}

function checkMake(words, place) {
  const env = { MAKEFLAGS: undefined };
  const { status, stdout, stderr } = outside.exec('make', ['-n', '-C', root, ...words], { env });
  assert.equal(status, 0, `${place}: ${stderr}`);
  for (const [, name, value] of words.map((word) => /^(\w+)=(.*)/.exec(word) ?? [])) {
    const line = name && stdout.split('\n').find((each) => each.includes(value));
    assert.ok(!name || line, `${place}: nothing uses ${name}`);
    if (line?.startsWith('node ')) checkScript(pipeline(line)[0].slice(1), place);
  }
}

/** Commands that build, install or take minutes, and how far each is checked in place of a run. */
const NOT_RUN = [
  [/^(sudo )?make\b/, (words, place) => checkMake(words.slice(words.indexOf('make') + 1), place)],
  [/^node (bench|tests)\//, (words, place) => checkScript(words.slice(1), place)],
  [
    /^cc hottest\.c /, // install.test.mjs builds it against an installed library
    () => assert.ok(['examples/hottest.c', 'cmake/wasmscope.pc.in'].every(inCheckout)),
  ],
  [
    /^code --install-extension /,
    (words) => assert.ok(existsSync(join(dirname(wasmscopeBin), basename(words[2])))),
  ],
  [
    // These need a site, a test runner or an installation, which the named tests set up.
    /^wasmscope .*( http:\/\/|index\.html|npx (playwright|vitest))|^npm install \/usr/,
    () =>
      assert.ok(['tests/browser/runners.test.mjs', 'tests/cli/install.test.mjs'].every(inCheckout)),
  ],
];
const inCheckout = (path) => existsSync(join(root, path));
const standIn = ({ text }) => NOT_RUN.find(([pattern]) => pattern.test(text))?.[1];

test('every command, option, format and question in the manual exists', (t) => {
  for (const { kind, text, place } of examples.filter((each) => each.kind !== 'listing')) {
    for (const words of pipeline(text)) {
      if (words[0] === 'wasmscope' && words[1]) checkWords(words.slice(1), place);
      else if (kind === 'span' && helps.has(words[0])) checkWords(words, place);
    }
    if (/^wasmscope \S+ /.test(text) && !commandLine({ kind, text })) {
      t.diagnostic(`${place}: not whole, so not run: ${text}`);
    }
  }
});

test("so does each in --help's examples", () => {
  for (const [name, help] of [['wasmscope', overview], ...helps]) {
    const lines = help.split('Examples:')[1].match(/(?<=wasmscope )[^|#)\n]+/g);
    for (const line of lines) checkWords(pipeline(line)[0], `${name} --help`);
  }
});

test('the manual has every command and option, and no option that is gone', () => {
  const ofOthers = `--debug --use --sourceMap --profiling-funcs --emit-symbol-map --perf-basic-prof
    --permission --no-liftoff --volume --track-origins`.split(/\s+/);
  for (const script of [
    'bench/run.mjs',
    'tests/spec/run.mjs',
    'tests/fuzz/run.mjs',
    'tests/fuzz/differential.mjs',
  ]) {
    ofOthers.push(...readFileSync(join(root, script), 'utf8').match(/--\w[\w-]*/g));
  }
  const ours = new Set([...helps.keys()].flatMap(optionsOf));
  const gone = examples
    .filter(({ kind, text }) => kind === 'span' && /^--\w/.test(text))
    .filter(({ text }) => ![...ours, ...ofOthers].includes(/[\w-]+/.exec(text)[0]));
  assert.deepEqual(gone, []);
  const named = new Set(examples.flatMap(({ text }) => text.match(/[\w-]+/g)));
  const missing = [...helps.keys(), ...ours].filter(
    (name) => !/^-\w/.test(name) && !named.has(name),
  );
  assert.deepEqual(missing, []);
});

test('the targets and options of commands that are too slow to run exist', (t) => {
  const slow = examples.filter((each) => each.kind !== 'listing' && standIn(each));
  for (const example of slow) standIn(example)(pipeline(example.text)[0], example.place);
  t.diagnostic(`not run: ${[...new Set(slow.map(({ text }) => text))].join('; ')}`);
});

test('every link leads to a file and a heading', () => {
  for (const [page, { links }] of manual) {
    for (const link of links.filter((each) => !/^https?:/.test(each))) {
      const [path, anchor] = link.split('#');
      const target = path ? join(dirname(page), path) : page;
      assert.ok(inCheckout(target), `${page}: ${link}`);
      assert.ok(!anchor || manual.get(target).anchors.includes(anchor), `${page}: ${link}`);
    }
  }
});

// ---- Runs ----

/**
 * Figures depend on the compiler and the clock, and so does the width of their columns. The lines of
 * our own examples do not, so they become part of the file's name.
 */
const masked = (line) =>
  line
    .replace(/\b(\w+\.c):(?=\d)/g, (place, file) =>
      inCheckout(`examples/bugs/${file}`) ? `${file}_` : place,
    )
    .replace(/<?\b(0x[\da-f]+|\d[\d,.]*|[\da-f]{2})\b( ([mun]?s|B|[KM]iB)\b)?/g, '0')
    .replace(/\s+/g, ' ')
    .trim();

/** The lines shown must come in that order. Others may lie between them. */
function assertShows(output, { text, place, shown }, { sampled }) {
  const lines = output.split('\n').map(masked);
  let next = 0;
  for (const line of shown.filter((each) => each.trim() !== '...')) {
    if (sampled && /^ +[\d.]/.test(line)) continue;
    next = lines.indexOf(masked(line), next) + 1;
    assert.ok(next, `${place}: ${text}\nis shown to print\n${line}\nbut prints\n${output}`);
  }
}

/** A sandbox with a scene's files, and its programs on the PATH under their usual names. */
function stage(t, { needs: programs = [], files = {}, links = {}, texts = {}, env }) {
  const box = sandbox(t);
  for (const [name, source] of Object.entries(files)) cpSync(source(), box.path(name));
  for (const [name, source] of Object.entries(links)) symlinkSync(source(), box.path(name));
  for (const [name, text] of Object.entries(texts)) box.write(name, text);
  symlinkSync(wasmscopeBin, join(box.tmp, 'wasmscope'));
  for (const name of programs.filter((each) => statSync(tool(each)).isFile())) {
    const script = `#!/bin/sh\nexec ${name === 'asc' ? 'node' : ''} '${tool(name)}' "$@"\n`;
    writeFileSync(join(box.tmp, name), script, { mode: 0o755 });
  }
  const quiet = { DISPLAY: undefined, WAYLAND_DISPLAY: undefined, COLUMNS: undefined };
  Object.assign(box.env, quiet, env, {
    PATH: `${box.tmp}:${box.env.PATH}`,
    WASMER_DIR: box.cache,
    npm_config_update_notifier: 'false',
  });
  return box;
}

function shell(box, line, expected, place) {
  const { status, stdout } = box.exec('bash', ['-o', 'pipefail', '-c', `exec 2>&1; ${line}`]);
  const cutByHead = status === 141 && line.includes('| head');
  assert.equal(cutByHead ? 0 : status, expected, `${place}: ${line}\n${stdout}`);
  return stdout;
}

/** A whole command within a sentence is run too, on the recording that the page has made so far. */
function commandLine({ kind, text }) {
  if (kind === 'command') return standIn({ text }) ? undefined : text;
  const line = text.replace(' REC ', ' wasmscope.wscope ').replace(/\[(--\w+)\]/, '$1');
  const words = line.split(' ');
  const whole = words.length > 2 && !words.some(isPlaceholder) && !/^\S+ instrument/.test(line);
  return kind === 'span' && words[0] === 'wasmscope' && whole ? line : undefined;
}

function runCommand(box, scene, example) {
  const line = commandLine(example);
  const entry = (table = {}) =>
    Object.entries(table).find(([start]) => line.startsWith(start))?.[1];
  if (entry(scene.before)) shell(box, entry(scene.before), 0, `before ${example.place}`);
  const output = shell(box, line, entry(scene.statuses) ?? 0, example.place);
  assert.doesNotMatch(output, /no function matches/, example.place);
  assertShows(output, example, scene);
}

/** Runs a listing as a module that can import our package. */
function runModule(box, text) {
  const dir = box.path('node_modules/wasmscope');
  cpSync(join(root, 'js/package.json'), join(dir, 'package.json'));
  shell(box, `node '${root}/js/build.mjs' '${dir}/dist'`, 0, 'the package');
  box.write('listing.mjs', text);
  return shell(box, 'node --no-warnings listing.mjs', 0, text);
}

/** How each block that holds no commands is checked, by how it starts. */
const LISTINGS = {
  '# instruction  cost'(box, text) {
    box.ok(['count', 'app.wasm']);
    const plain = box.report().total;
    box.ok(['count', '--weights', box.write('costs', text), 'app.wasm']);
    assert.ok(box.report().total > plain);
  },
  '# KIND:FRAME'(box, text) {
    const suppress = (rules) =>
      box.run(['check', '--suppressions', box.write('rules', rules), 'exits.wasm', 'overflow']);
    assert.equal(suppress(text).status, 99);
    assert.equal(suppress(text.replace(/decode_row(.*)decode_image/, 'overflow$1main')).status, 0);
  },
  '{"step"'(box, text) {
    const shown = JSON.parse(text);
    const [row] = box.query('writes', String(shown.effects[0].address), '--last', '1');
    assert.equal(
      masked(JSON.stringify({ ...row, stack: undefined })),
      masked(JSON.stringify(shown)),
    );
  },
  'globalThis.wasmscope'(box, text) {
    box.write('marks.js', `${box.read('app.js')}\nfunction handleRequest() {}\n${text}`);
    box.ok(['heap', '--', 'node', 'marks.js']);
    const { from, to } = box.report().between;
    assert.deepEqual([from, to], ['before', 'after']);
  },
  'import { Recorder }'(box, text) {
    const page = `globalThis.setTimeout = () => {};
      const link = { click: () => console.log(link.download) };
      globalThis.document = { createElement: () => link };`;
    const glue = `const wasi = new (await import('node:wasi')).WASI({ version: 'preview1' });
      const bytes = process.getBuiltinModule('fs').readFileSync('public/app.wasm');
      wasi.start((await WebAssembly.instantiate(bytes, wasi.getImportObject())).instance);`;
    const output = runModule(box, page + text.replace('// ... use the page ...', glue));
    assert.equal(output, 'wasmscope.wscope\n');
  },
  'import { Rtrace }'(box, text) {
    const before = `const memory = new WebAssembly.Memory({ initial: 1 });
      const env = { memory, abort() {}, trace() {}, seed: Date.now };
      const bytes = process.getBuiltinModule('fs').readFileSync('traced.wasm');`;
    const after = 'instance.exports.all(1); console.log(rtrace.active);';
    assert.equal(runModule(box, [before, text, after].join('\n')), 'true\n');
  },
  "import assert from 'node:assert/strict'"(box, text) {
    box.write('example.mjs', text.replace('../support/', `${root}/tests/support/`));
    box.env.WASMSCOPE_BIN = wasmscopeBin;
    assert.match(shell(box, 'node example.mjs', 0, text), /pass 1\b/);
  },
  '{ "type": "wasmscope"'(box, text) {
    const { type, request, name, ...own } = JSON.parse(text);
    const extension = JSON.parse(readFileSync(join(root, 'editors/vscode/package.json'), 'utf8'));
    const adapter = extension.contributes.debuggers.find((each) => each.type === type);
    const { properties } = adapter.configurationAttributes[request];
    assert.ok(name && Object.keys(own).every((key) => key in properties));
  },
  "local dap = require('dap')"(box, text) {
    box.ok(['trace', 'app.wasm']);
    box.ok(/args = \{(.*?)\}/.exec(text)[1].match(/[\w.]+/g));
  },
  'guess: '() {}, // from several programs; symbols-files.test.mjs tests guesses
  'app.wasm -> '() {}, // a diagram
};

function checkListing(box, { text, place }) {
  const start = Object.keys(LISTINGS).find((each) => text.startsWith(each));
  assert.ok(start, `${place}: this is no command, so say in LISTINGS how to check it`);
  LISTINGS[start](box, text);
}

for (const [page, { examples: all }] of manual) {
  const own = all.filter((example) => example.kind === 'listing' || commandLine(example));
  const scene = scenes[page] ?? {};
  if (!own.length) continue;
  const skip = needs('clang', ...(scene.needs ?? [])).skip || (scene.sampled && needsPerf().skip);
  test(`the examples of ${page} work`, { skip }, (t) => {
    const box = stage(t, scene);
    for (const example of own) {
      if (example.kind === 'listing') checkListing(box, example);
      else runCommand(box, scene, example);
    }
  });
}
