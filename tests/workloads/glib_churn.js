// For gjs. Does little but call GLib, which allocates, from ten frames deep.
/* global imports, print */
'use strict';
const { GLib } = imports.gi;

function describe(number) {
  const path = GLib.build_filenamev(['/srv', 'items', `${number}.json`]);
  return GLib.markup_escape_text(GLib.path_get_basename(path), -1).length;
}

function descend(depth, number) {
  return depth ? descend(depth - 1, number) + 1 : describe(number);
}

let total = 0;
for (let number = 0; number < 300000; number++) total += descend(8, number);
print(total);
