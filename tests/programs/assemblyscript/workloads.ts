// Correct programs that allocate in different ways. Each returns a checksum.

class Tree {
  constructor(public left: Tree | null, public right: Tree | null) {}
}

class Word {
  count: i32 = 0;
  constructor(public text: string) {}
}

function plant(depth: i32): Tree {
  return depth ? new Tree(plant(depth - 1), plant(depth - 1)) : new Tree(null, null);
}

function nodes(tree: Tree | null): i32 {
  return tree ? 1 + nodes(tree.left) + nodes(tree.right) : 0;
}

let keptTree: Tree | null = null;
const keptWords = new Map<string, Word>();
const keptRows: Array<Array<f64>> = [];
const primes = [2, 3, 5];

export function trees(rounds: i32): i32 {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum += nodes((keptTree = plant(8)));
  return sum;
}

export function words(rounds: i32): i32 {
  let sum = 0;
  for (let i = 0; i < rounds * 20; i++) {
    const line = ` The ${i % 97} quick, brown föxes 🦊 jump over ${(i as f64) / 7} dogs `;
    const parts = line.trim().toUpperCase().replaceAll(',', ' and').split(' ');
    for (let j = 0; j < parts.length; j++) {
      const text = parts[j].toLowerCase();
      if (!keptWords.has(text)) keptWords.set(text, new Word(text));
      sum += keptWords.get(text).count++;
    }
    parts.sort();
    const joined = parts.join('-').padEnd(90 + (i & 7), '.');
    sum += String.UTF8.decode(String.UTF8.encode(joined)).indexOf('QUICK');
    sum += decodeURIComponent(encodeURIComponent(line)) == line ? 1 : 0;
    sum += new Date(i * 86400000).toISOString().lastIndexOf('T') + i32(parseFloat(parts[0]) > 1);
  }
  return sum + keptWords.keys().length;
}

export function arrays(rounds: i32): i32 {
  let sum = 0;
  for (let i = 0; i < rounds * 5; i++) {
    const row = new Array<f64>();
    for (let j = 0; j < 100 + (i % 50); j++) row.push(((j * 7919) % 101) as f64);
    row.sort();
    row.unshift(row.pop());
    keptRows.push(row.filter((x) => x > 50).concat(row.splice(3, 5)));
    if (keptRows.length > 8) keptRows.shift();
    const bytes = new Uint8Array(1 + (i % 37));
    bytes.fill(i as u8).reverse().sort();
    const seen = new Set<i32>();
    for (let j = 0; j < bytes.length; j++) seen.add(j * bytes[j]);
    primes.push(i);
    sum += seen.values().length + bytes.subarray(1).join(',').length + keptRows.flat().length;
    sum += StaticArray.fromArray(primes).slice<StaticArray<i32>>(1).length;
  }
  return sum;
}

export function buffers(rounds: i32): i32 {
  let sum = 0;
  const slots = new StaticArray<usize>(16);
  for (let i = 0, state: u32 = 1; i < rounds * 100; i++) {
    state = state * 1664525 + 1013904223;
    const slot = state >> 28;
    const size = 1 + ((state >> 8) % 700);
    if (slots[slot] && i % 5 == 0) {
      heap.free(slots[slot]);
      slots[slot] = 0;
      continue;
    }
    slots[slot] = slots[slot] ? heap.realloc(slots[slot], size) : heap.alloc(size);
    memory.fill(slots[slot], i as u8, size);
    sum += load<u8>(slots[slot] + size - 1);
  }
  return sum;
}

export function all(rounds: i32): i32 {
  let sum = trees(rounds) + words(rounds);
  __collect();
  sum += arrays(rounds) + buffers(rounds);
  __collect();
  return sum;
}
