// For gjs. Each way of calling allocates blocks of its own size, ROUNDS times, and prints the size with the
// stack that the engine itself gives for it.
/* global imports, print, ARGV */
'use strict';
const { GLib, GObject } = imports.gi;
const System = imports.system;

const ROUNDS = Number(ARGV[0]);
const stacks = {};

function take(size) {
  GLib.malloc(size);
  if (!(size in stacks)) stacks[size] = new Error().stack;
}

function inner(size) { take(size); }
function left() { inner(5001); }
function right() { inner(5002); }
// Twins share their bytecode.
function twin(size) { take(size); }
function otherTwin(size) { take(size); }
function recurse(depth) { return depth ? recurse(depth - 1) + 1 : take(5005); }
function* generate() { yield 1; take(5006); }
function spread(...sizes) { take(sizes[0]); }
function 名前() { take(5008); }

class Thing {
  constructor() { take(5009); }
  get size() { return take(5010); }
}

const Emitter = GObject.registerClass({ Signals: { ping: {} } }, class Emitter extends GObject.Object {});
const emitter = new Emitter();
emitter.connect('ping', function onPing() { take(5011); });

async function later() {
  await null;
  take(5012);
}

function makeBuffer() {
  return new ArrayBuffer(50013); // the engine's own block
}

function round(number) {
  left();
  right();
  twin(5003);
  otherTwin(5004);
  recurse(20);
  Array.from(generate());
  spread(5007, ...new Array(number % 5));
  名前();
  try {
    throw new Thing().size;
  } catch (error) {
    [5014].forEach(size => take(size));
  }
  emitter.emit('ping');
  later();
  makeBuffer();
}

// Each of these dies, and the next may get its addresses.
function passing(number) {
  const made = new Function('take', `${'\n'.repeat(number)}for (let i = 0; i < 150; i++) take(${6000 + number});`);
  made(take);
}

for (let number = 0; number < ROUNDS; number++) {
  round(number);
  if (number % 100 === 0) {
    passing(number / 100);
    System.gc();
  }
}

Promise.resolve().then(() => print(JSON.stringify(stacks)));
