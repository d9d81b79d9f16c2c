// SWC: compile a generated TypeScript module down to ES5 and minify it.
import { createHash } from 'node:crypto';
import swc from '@swc/wasm';

let source = '';
for (let i = 0; i < 150; i++) {
  source += `
export class Queue${i}<T extends { id: number }> {
  private items: T[] = [];
  add(...more: T[]): this { this.items = [...this.items, ...more]; return this; }
  *ids() { for (const { id } of this.items) if (id % ${i + 2}) yield id * ${i}; }
  async label(key?: { name?: string }) { return \`q${i}:\${(await key)?.name ?? this.items.length}\`; }
}`;
}
const { code } = swc.transformSync(source, {
  minify: true,
  jsc: {
    parser: { syntax: 'typescript' },
    target: 'es5',
    minify: { compress: true, mangle: true },
  },
});
console.log('swc', createHash('sha256').update(code).digest('hex').slice(0, 16));
