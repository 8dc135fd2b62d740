// Prints what a script can see of how it was started, and allocates from cold code and from a worker.
'use strict';
const fs = require('fs');
const { Worker, isMainThread } = require('worker_threads');

function allocateCold(size) {
  return Buffer.allocUnsafeSlow(size);
}

if (isMainThread) {
  console.log(process.execArgv, process.env.NODE_OPTIONS, fs.openSync(__filename));
  console.log(require('v8').cachedDataVersionTag());
  allocateCold(700001);
  new Worker(__filename);
} else {
  allocateCold(700002);
}
