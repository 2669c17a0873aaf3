local log, waiting, scratch, turns = {}, {}, {}, 0
local function show(value, depth)
  local kind = type(value)
  if kind == 'number' then
    return value ~= value and 'nan' or string.format('%.17g', value)
  elseif kind == 'string' then
    return '"' .. value .. '"'
  elseif kind == 'boolean' then
    return tostring(value)
  elseif kind ~= 'table' or depth > 5 then
    return kind
  end
  local entries = {}
  for key, item in pairs(value) do
    entries[#entries + 1] = show(key, depth + 1) .. '=' .. show(item, depth + 1)
  end
  table.sort(entries)
  return '{' .. table.concat(entries, ',') .. '}'
end
local function emit(...)
  if #log > 300 then return end
  local shown = {}
  for i = 1, select('#', ...) do shown[i] = show(select(i, ...), 0) end
  log[#log + 1] = table.concat(shown, ' ')
end
-- The wording of an error counts only if the program chose it.
local function report(ok, ...)
  if not ok and type((...)) == 'string' and not string.find(..., 'E%d$') then return emit(ok, 'error') end
  emit(ok, ...)
end
local function try(...) report(pcall(...)) end
local function later(action) if #waiting < 20 then waiting[#waiting + 1] = action end end
local function spent() turns = turns + 1 return turns > 100 end
math.randomseed(1)
redis.call('del', 'count', 'list')
