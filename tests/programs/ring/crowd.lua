-- More stacks than a small ring has room for, and then a leak through a built-in function.
local function descend(path, depth)
    if depth == 0 then
        return {}
    elseif path % 2 == 0 then
        return (descend(path // 2, depth - 1))
    end
    return (descend(path // 2, depth - 1))
end

for path = 1, 20000 do
    descend(path, 16)
end
local kept = {} -- luacheck: ignore 241 (only keeps its blocks alive)
for index = 1, 100 do
    kept[index] = string.rep("x", 50000) -- late leak
end
os.exit(0)
