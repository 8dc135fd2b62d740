local shapes = {}

function shapes:method()
  return self and string.rep("m", 10001) .. ""
end

shapes.field = function()
  return (string.rep("f", 20002)) -- repeats
end

local function tail_called()
  return (string.rep("t", 30003))
end

local function tail_calls()
  return tail_called()
end

local function apply(callback)
  return (callback())
end

local function descend(depth)
  return depth > 0 and #descend(depth - 1) > 0 and "x" or string.rep("d", 50005)
end

shapes:method()
shapes.field()
apply(tail_calls)
apply(function() return (string.rep("a", 40004)) end) -- anonymous
descend(5000)
