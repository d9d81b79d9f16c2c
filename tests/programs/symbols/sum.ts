function checked(n: i32): i32 {
  if (n < 0) throw new Error('negative numbers have no sum');
  return n;
}

export function sum(n: i32): i32 {
  let total = 0;
  for (let i = 0; i < n; i++) total += checked(i) * checked(n);
  return total;
}
