// Values, between the suite's notation and the runners'.
//
// A runner's value is {type, bits} for a number, with its bytes in hexadecimal, lowest first, or
// {ref, host} for a reference: `ref` is null, func, extern, i31, struct, array or exn, and
// `host` is the number of a reference that the script made.

const laneBytes = { i8: 1, i16: 2, i32: 4, i64: 8, f32: 4, f64: 8 };
const quietNan = { f32: 0x7fc00000n, f64: 0x7ff8000000000000n };

export const isNumber = ({ type }) => type === 'v128' || type in laneBytes;

const reversed = (hex) => Buffer.from(hex, 'hex').reverse().toString('hex');
const lanesOf = ({ type, lane_type: lane, value }) => ({
  lane: lane ?? type,
  lanes: [value].flat(),
});

/** An argument in the suite's notation, as a runner's value. */
export function argument(value) {
  if (!isNumber(value)) {
    return value.value === 'null'
      ? { type: value.type, ref: 'null' }
      : { type: value.type, ref: 'extern', host: Number(value.value) };
  }
  const { lane, lanes } = lanesOf(value);
  const size = laneBytes[lane];
  const hex = (text) =>
    BigInt.asUintN(8 * size, BigInt(text))
      .toString(16)
      .padStart(2 * size, '0');
  return { type: value.type, bits: lanes.map((text) => reversed(hex(text))).join('') };
}

function numberMatches(expected, { type, bits }) {
  if (type !== expected.type) return false;
  const { lane, lanes } = lanesOf(expected);
  const size = laneBytes[lane];
  return lanes.every((want, i) => {
    const got = BigInt(`0x${reversed(bits.slice(2 * size * i, 2 * size * (i + 1)))}`);
    if (want === 'nan:canonical') return BigInt.asUintN(8 * size - 1, got) === quietNan[lane];
    if (want === 'nan:arithmetic') return (got & quietNan[lane]) === quietNan[lane];
    return got === BigInt.asUintN(8 * size, BigInt(want));
  });
}

const referenceKinds = {
  funcref: ['func'],
  externref: ['extern', 'i31', 'struct', 'array'],
  anyref: ['extern', 'i31', 'struct', 'array'],
  eqref: ['i31', 'struct', 'array'],
  i31ref: ['i31'],
  structref: ['struct'],
  arrayref: ['array'],
  exnref: ['exn'],
};

/** Whether a runner's value is one that the suite's pattern allows. */
export function matches(expected, actual) {
  if (expected.type === 'either') return expected.values.some((each) => matches(each, actual));
  if (isNumber(expected)) return numberMatches(expected, actual);
  if (expected.value === 'null' || expected.type.includes('null')) return actual.ref === 'null';
  if (expected.value !== undefined && expected.type !== 'funcref') {
    return actual.host === Number(expected.value);
  }
  return referenceKinds[expected.type].includes(actual.ref);
}
