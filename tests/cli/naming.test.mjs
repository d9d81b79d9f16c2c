// Every option and question names a function in the same way.
import assert from 'node:assert/strict';
import test from 'node:test';
import { sandbox, wat } from '../support/index.mjs';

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
