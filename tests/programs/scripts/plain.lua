-- Needs no library.
-- luacheck: globals kept pause_fiber
local function build(count)
  for _ = 1, count do
    kept = {} -- a table
    kept = function() return count end -- a closure
    pause_fiber()
  end
end

build(50) -- builds
