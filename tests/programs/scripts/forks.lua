-- luacheck: globals kept
local ffi = require("ffi")
ffi.cdef("int fork(void); int wait(int *status);")

local function build(count)
  for _ = 1, count do
    kept = {} -- a table
  end
end

build(10)
if ffi.C.fork() == 0 then
  build(200)
else
  ffi.C.wait(nil)
  build(3000)
end
