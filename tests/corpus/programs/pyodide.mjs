// CPython (Pyodide): start the interpreter, then run JSON, regular expression, sorting and big integer work.
import { loadPyodide } from 'pyodide';

const python = await loadPyodide({ env: { PYTHONHASHSEED: '0' } });
console.log(
  'pyodide',
  python.runPython(`
import json, re, zlib

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

rows = [{"id": i, "name": f"user{i * 7919 % 10007}", "tags": [i % 7, i % 11]} for i in range(20000)]
text = json.dumps(sorted(json.loads(json.dumps(rows)), key=lambda r: r["name"]))
result = (fib(26), len(re.findall(r"user\\d*7", text)), pow(3, 20000, 10**300 + 7), text)
f"{zlib.crc32(repr(result).encode()):08x}"
`),
);
