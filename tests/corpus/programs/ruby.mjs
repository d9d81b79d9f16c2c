// CRuby, the build with names and DWARF: hashing, sorting, regular expressions, big integers, exceptions.
import { readFileSync } from 'node:fs';
import { DefaultRubyVM } from '@ruby/wasm-wasi/dist/node';

const bytes = readFileSync(
  new URL(import.meta.resolve('@ruby/3.4-wasm-wasi/dist/ruby.debug+stdlib.wasm')),
);
const { vm } = await DefaultRubyVM(await WebAssembly.compile(bytes));
console.log(
  'ruby',
  vm
    .eval(
      `
  seed = 1
  words = Array.new(20_000) { (seed = seed * 48_271 % 2_147_483_647).to_s(36) }
  sum = words.group_by { |w| w[0, 2] }.size
  sum += words.sort.each_slice(7).sum { |s| s.join.gsub(/[aeiou][0-9]/, &:upcase).sum }
  sum += (1..2000).reduce(:*).to_s.sum
  200.times { |i| Integer("x#{i}") rescue sum += i }
  sum.to_s(16)
`,
    )
    .toString(),
);
