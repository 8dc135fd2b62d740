-- Goes back and forth between Lua and the C functions of host.c.
-- luacheck: globals allocate call_back read_field run_coroutine
local function innermost()
  allocate() -- allocates
end

local proxy = setmetatable({}, {
  __index = function()
    innermost() -- in the metamethod
  end,
})

local function in_coroutine()
  coroutine.yield()
  read_field(proxy) -- in the coroutine
end

local function called_back(...)
  run_coroutine(in_coroutine, ...) -- in the callback
end

-- An error through a C function leaves nothing behind.
pcall(call_back, error)
local wrapped = coroutine.wrap(function()
  call_back(called_back) -- in the wrapped function
end)
wrapped() -- at the top
