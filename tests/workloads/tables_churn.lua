-- Allocation-heavy Lua: trees, records, strings and closures, most of them short-lived.
-- Usage: lua tables_churn.lua [ROUNDS]
local rounds = tonumber(arg and arg[1]) or 60

local function tree(depth)
  if depth == 0 then
    return {}
  end
  return { tree(depth - 1), tree(depth - 1) }
end

local function count_nodes(node)
  return node[1] and 1 + count_nodes(node[1]) + count_nodes(node[2]) or 1
end

local function make_order(number)
  local items = {}
  for position = 1, 1 + number % 5 do
    items[position] = { product = "product-" .. (number * position) % 997, quantity = position }
  end
  return { number = number, customer = string.format("customer-%05d", number % 3001), items = items }
end

local function summarise(orders)
  local totals = {}
  for _, order in ipairs(orders) do
    local function add(item)
      totals[order.customer] = (totals[order.customer] or 0) + item.quantity
    end
    for _, item in ipairs(order.items) do
      add(item)
    end
  end
  local lines = {}
  for customer, total in pairs(totals) do
    lines[#lines + 1] = customer .. "=" .. total
  end
  return #table.concat(lines, "\n")
end

local checksum = 0
for round = 1, rounds do
  checksum = checksum + count_nodes(tree(13))
  local orders = {}
  for number = 1, 5000 do
    orders[number] = make_order(round * 5000 + number)
  end
  checksum = checksum + summarise(orders)
end
print(checksum)
