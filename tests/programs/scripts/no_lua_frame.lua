-- Two states of the stack in which LuaJIT fails if anything listens to its trace events.
local function body()
  return string.rep() -- leaves only a builtin on the coroutine's stack
end
local function hot()
  local sum = 0
  for i = 1, 200 do sum = sum + i end
  return sum
end
local function descend(depth)
  return depth > 0 and 1 + descend(depth - 1) or hot()
end
jit.off(true)
jit.off(descend)

for _ = 1, 1000 do
  coroutine.resume(coroutine.create(body))
end

local low, high = 1000, 65536
while low + 1 < high do
  local middle = math.floor((low + high) / 2)
  if pcall(descend, middle) then low = middle else high = middle end
end
for depth = low - 30, low + 1 do
  jit.flush()
  print(depth, pcall(descend, depth))
end
