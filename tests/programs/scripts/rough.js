// For gjs. Allocates where the engine's frames are hardest to read: it must run as it does unrecorded.
/* global imports, print, WebAssembly */
'use strict';
const { GLib } = imports.gi;

function take(size) {
  GLib.malloc(size);
}

// (module (import "m" "f" (func $f)) (func (export "g") call $f))
const binary = [0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 2, 7, 1, 1, 109, 1, 102, 0, 0, 3, 2, 1, 0,
  7, 5, 1, 1, 103, 0, 1, 10, 6, 1, 4, 0, 16, 0, 11];
const wasm = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(binary)), {
  m: { f: function fromWasm() { take(8001); } },
});

const closing = {
  [Symbol.iterator]: () => ({ next: () => ({ done: false }), return: function whileUnwinding() { take(8002); return {}; } }),
};

function unwind() {
  try {
    for (const item of closing) throw item;
  } catch (error) {
    return error;
  }
}

// Its argument changes its type, so that optimised code bails out and is thrown away.
function bails(value) {
  const parts = { value, list: [value + 1] };
  take(8003);
  return parts.value + parts.list[0];
}

function overflow() {
  try {
    overflow();
  } catch (error) {
    take(8004);
  }
}

let length = 0;
for (let i = 0; i < 800; i++) {
  wasm.exports.g();
  unwind();
  length += `${bails([i, i + 0.5, 'text', [i]][Math.floor(i / 200)])}`.length;
  [3, 1, 2].sort(function compares(a, b) { take(8005); return a - b; });
  length += new Proxy({}, { get: function trap() { take(8006); return 1; } }).anything;
  length += new Float64Array(100 + i % 7).length;
}
overflow();
print(length, /^(a|b)*$/.test('ab'.repeat(100000)));
