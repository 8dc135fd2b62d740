-- Code that the host runs without calling it.
local kept = { last = false }

local function finalise()
  kept.last = {} -- finalises
end

if _VERSION == "Lua 5.1" then
  kept.object = newproxy(true)
  getmetatable(kept.object).__gc = finalise
else
  kept.object = setmetatable({}, { __gc = finalise })
end
package.loaded.kept = kept
