-- Allocates from every odd corner of a runtime, hot enough to be compiled.
-- luacheck: globals newproxy kept
local function nest(depth, ...)
  if depth == 0 then
    return { ... }
  end
  return (nest(depth - 1, depth, ...))
end

local function overflow(depth)
  return overflow(depth + 1) + 1
end

local operators = {}
operators.__add = function() return setmetatable({}, operators) end
operators.__concat = function() return setmetatable({}, operators) end
operators.__call = function(_, value) return { value } end
operators.__lt = function() return #{ 1 } > 0 end

local finalised = 0
local function make_finalised()
  local function finalise() finalised = finalised + #{ 1 } end
  if newproxy then
    getmetatable(newproxy(true)).__gc = finalise
  else
    setmetatable({}, { __gc = finalise })
  end
end

local function generate(depth)
  return coroutine.wrap(function()
    local inner = depth > 0 and generate(depth - 1)
    for i = 1, 100 do
      coroutine.yield({ i, inner and inner() })
    end
  end)
end

local total = 0
for round = 1, 300 do
  local value = setmetatable({}, operators)
  local sunk = { round }
  for i = 1, 20 do
    local pair = { i, sunk }
    if i % 19 == 0 then kept = pair end
    total = total + #(value + value .. "x")(i) + (value < value + value and 1 or 0)
  end
  total = total + #nest(round % 40)
  xpcall(function() error({ round }) end, function(problem) return { problem, debug.traceback() } end)
  pcall(string.gsub, "abc", ".", function(letter) error({ letter }) end)
  table.sort({ 3, 1, 2 }, function(a, b) return #{ a, b } > 0 and a < b end)
  coroutine.resume(coroutine.create(function() return nil + round end))
  make_finalised()
  if round % 100 == 0 then
    local generator = generate(5)
    for _ = 1, 100 do total = total + #generator() end
  end
end
-- Lua 5.4 would go a million frames deep.
print(total, newproxy and pcall(overflow, 1))
collectgarbage()
print(finalised)
