// The parts of the page's model that keep state or take short cuts, against the plain way.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Weigher } from '../../viewer/model/weigher.js';

const [SAMPLES, STACKS, THREADS] = [20_000, 37, 3];

/** Two runs of rising times, as from two processes, with some samples that have no time. */
function recording(random) {
  const column = (value) => Float64Array.from({ length: SAMPLES }, (_, i) => value(i));
  const small = column(() => random(1000));
  const huge = column((i) => (i === SAMPLES / 4 ? 2 ** 60 : 1 + random(9)));
  return {
    threads: Array(THREADS),
    stacks: { parent: new Int32Array(STACKS) },
    metrics: [{ weights: small }, { weights: huge }],
    samples: {
      stack: column(() => random(STACKS)),
      thread: column(() => random(THREADS + 1) - 1),
      time: column((i) => (i % 7001 === 0 ? -1 : i % (SAMPLES / 2))),
    },
  };
}

function weighPlainly({ samples, metrics }, { metric, from, to, threads }) {
  const sums = new Float64Array(STACKS);
  samples.time.forEach((time, i) => {
    if (from >= 0 && (time < from || time >= to)) return;
    if (threads.length && !threads.includes(samples.thread[i])) return;
    sums[samples.stack[i]] += metrics[metric].weights[i];
  });
  return sums;
}

test('a range weighs the same whichever came before it', () => {
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const data = recording(random);
  const weigher = new Weigher(data);
  for (const metric of [0, 1]) {
    for (const threads of [[], [1], [0, 2]]) {
      for (let step = 0; step < 60; step++) {
        const from = step % 10 === 9 ? -1 : random(20) * 512;
        const filter = {
          metric,
          threads,
          from,
          to: from < 0 ? -1 : from + 1 + random(SAMPLES / 2),
        };
        assert.deepEqual(weigher.weigh(filter), weighPlainly(data, filter));
      }
    }
  }
});
