// One fault in each export. A comment marks each line that a finding must name.

class Point {
  x: i32 = 1;
  y: i32 = 2;
}

class Holder {
  held: Point | null = null;
}

const holder = new Holder();

function unpinnedPoint(): usize {
  return changetype<usize>(new Point()); // point allocated
}

export function readCollected(): i32 {
  const address = unpinnedPoint();
  __collect(); // readCollected freed
  return load<i32>(address, 4); // readCollected
}

// Not a managed local, or the collector would find it on the stack.
export function readCollectedField(): i32 {
  const address = unpinnedPoint();
  __collect();
  return changetype<Point>(address).y; // readCollectedField
}

export function readPinned(): i32 {
  const address = __pin(unpinnedPoint());
  __collect();
  return load<i32>(address, 4);
}

export function visitCollected(): void {
  const address = unpinnedPoint();
  __collect(); // visitCollected freed
  store<usize>(changetype<usize>(holder), address);
  __collect(); // visitCollected
}

export function writePastObject(): void {
  store<i32>(unpinnedPoint(), 7, 8); // writePastObject
}

export function readPastArray(): i32 {
  const bytes = new StaticArray<u8>(5);
  return unchecked(bytes[5]); // readPastArray
}

export function writePastBuffer(): void {
  const buffer = heap.alloc(5);
  store<u8>(buffer + 4, 1);
  store<u8>(buffer + 5, 1); // writePastBuffer
}

export function writeFarPastBuffer(): void {
  store<i64>(heap.alloc(64) + 1000, 1); // writeFarPastBuffer
}

export function fillPastBuffer(): void {
  memory.fill(heap.alloc(100), 0, 104); // fillPastBuffer
}

export function writeFreed(): void {
  const buffer = heap.alloc(64);
  heap.free(buffer);
  store<i32>(buffer + 32, 1); // writeFreed
}

export function readMoved(): i32 {
  const buffer = heap.alloc(64);
  heap.alloc(64);
  heap.realloc(buffer, 4096);
  return load<i32>(buffer + 32); // readMoved
}

export function freeTwice(): void {
  const buffer = heap.alloc(64);
  heap.alloc(64);
  heap.free(buffer);
  heap.free(buffer); // freeTwice
}

export function freeInside(): void {
  heap.free(heap.alloc(64) + 8); // freeInside
}

export function readAfterReset(): i32 {
  const buffer = heap.alloc(64);
  heap.reset();
  return load<i32>(buffer); // readAfterReset
}

// parseFloat reads on past the end of "0", through the zeros that the longer string left there.
export function parseZero(): f64 {
  const text = '0'.repeat(4);
  return parseFloat(changetype<string>(__renew(changetype<usize>(text), 2)));
}

export function lengthOf(text: string): i32 {
  return text.length; // lengthOf
}

export function speak(): void {
  trace('numbers', 2, 1.5, 2);
  assert(Math.random() > 1, 'göne wrong');
}
