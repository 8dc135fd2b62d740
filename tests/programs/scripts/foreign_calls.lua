local ffi = require("ffi")
ffi.cdef([[
void malloc(size_t size);
char *strdup(const char *text);
void qsort(void *items, size_t count, size_t size, int (*compare)(void *, void *));
]])

local text = string.rep("x", 776)
for _ = 1, 1000 do ffi.C.strdup(text) end -- copies

local function compare()
  ffi.C.malloc(60006) -- compares
  return 0
end
ffi.C.qsort(ffi.new("int[2]"), 2, 4, compare) -- sorts
