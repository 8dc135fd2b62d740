local function build(count)
  local rows = {}
  for i = 1, count do
    rows[i] = {i}
  end
  return rows
end

return #build(20)
