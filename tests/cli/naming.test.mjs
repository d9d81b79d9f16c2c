// Every option and question names a function in the same way.
import assert from 'node:assert/strict';
import test from 'node:test';
import { compile, needs, sandbox, wat } from '../support/index.mjs';

const NAME = 'geo::Pool<int, 4>::take(unsigned long)';
const MANGLED = '_ZN3geo4PoolIiLi4EE4takeEm';
const module = () =>
  wat(`(module (memory 1)
    (func $mistake (param i32) (result i32) (i32.const 4096))
    (func $take (@name "${MANGLED}") (export "Xa") (param i32) (result i32) (i32.const 2048))
    (func $give (param i32))
    (func (export "_start") (drop (call $mistake (i32.const 7))) (call $give (call $take (i32.const 24)))))`);

test('one pattern selects the same function everywhere', (t) => {
  const box = sandbox(t);
  box.ok(['count', '-o', 'counts', module()]);
  box.ok(['trace', '-o', 'steps', module()]);
  box.ok(['calls', '--all', '-o', 'calls', module()]);
  const distinct = (rows, key) => [...new Set(rows.map((row) => row[key]))];
  const patterns = [
    'take',
    'Pool::take',
    'geo::Pool<int, 4>::take',
    'geo::*',
    MANGLED,
    'Xa',
    'func[1]',
  ];
  for (const pattern of patterns) {
    box.ok(['calls', '--only', pattern, module()]);
    const selected = {
      '--function': distinct(box.report('counts', '--function', pattern).details, 'name'),
      '--focus': distinct(box.report('counts', '--focus', pattern).functions, 'name'),
      '--only': distinct(box.report().functions, 'name'),
      'query calls': distinct(box.query('calls', 'calls', pattern), 'function'),
      'query steps': distinct(box.query('steps', 'steps', pattern), 'function'),
    };
    for (const [option, names] of Object.entries(selected))
      assert.deepEqual(names, [NAME], `${option} ${pattern}`);
    box.ok(['heap', '--allocator', `alloc=${pattern},free=give`, module()]);
    const { allocations, bytes, frees } = box.report().heap;
    assert.deepEqual([allocations, bytes, frees], [1, 24, 1], `--allocator ${pattern}`);
  }
});

const shapes = () => compile('naming/shapes.cpp', { flags: ['-g', '-O0'] });

test('a function that never ran is not replaced by a looser match', needs('clang'), (t) => {
  const box = sandbox(t);
  box.ok(['count', shapes()]);
  for (const option of ['--function', '--focus']) {
    const { status, stderr } = box.run(['report', option, 'area']);
    assert.equal(status, 1);
    assert.match(stderr, /no function that ran matches `area`; did you mean .*geo::area/);
  }
  box.ok(['calls', '--only', 'area', shapes()]);
  assert.deepEqual(box.query('calls'), []);
  box.ok(['trace', shapes()]);
  assert.match(box.ok(['query', 'steps', 'area']).stderr, /`area` ran in none of those steps/);
});

test('names as clang and wasm-ld leave them', needs('clang'), (t) => {
  const box = sandbox(t);
  box.ok(['count', '-o', 'counts', shapes()]);
  box.ok(['trace', '-o', 'steps', shapes()]);
  const names = {
    _ZN3geo4areaEi: 'geo::area(int)',
    _ZNK3geo5ScaleINS0_IiEEEclEi: 'geo::Scale<geo::Scale<int>>::operator()(int) const',
    'operator()': 'geo::Scale<geo::Scale<int>>::operator()(int) const',
    'Scale::operator()': 'geo::Scale<geo::Scale<int>>::operator()(int) const',
    '(anonymous namespace)::take': '(anonymous namespace)::take(int)',
  };
  for (const [pattern, name] of Object.entries(names)) {
    box.ok(['calls', '--only', pattern, shapes()]);
    const selected = [
      box.report('counts', '--function', pattern).details.map((row) => row.name),
      box.report().functions.map((row) => row.name),
      box.query('steps', 'steps', pattern, '--last', '1').map((row) => row.function),
    ];
    assert.deepEqual(selected, [[name], [name], [name]], pattern);
  }
  for (const roles of ['', '(size)']) {
    box.ok(['heap', '--allocator', `alloc=(anonymous namespace)::take${roles}`, shapes()]);
    assert.equal(box.report().heap.bytes, 24);
  }
});

test('a question about a function with no rows says why', needs('clang'), (t) => {
  const box = sandbox(t);
  box.ok(['trace', shapes()]);
  assert.match(box.run(['query', 'steps', 'proc_exit']).stderr, /`proc_exit` is an import/);
  assert.match(box.run(['query', 'steps', 'aria']).stderr, /matches `aria`.*did you mean area/);
  box.ok(['calls', '--all', shapes()]);
  assert.match(box.ok(['query', 'calls', 'aria']).stderr, /call matches; did you mean area/);
});
