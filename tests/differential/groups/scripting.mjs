const SCRIPTS = [
  'return {KEYS[1], ARGV[1], #KEYS, #ARGV}',
  'local sum = 0 for i = 1, #ARGV[1] do sum = sum + i % 3 end return sum',
  "local all = '' for _, word in ipairs(ARGV) do all = all .. word end return all",
  'return {pcall(function() return tonumber(ARGV[1]) == nil end)}',
  'return setmetatable({}, {__index = ARGV})[1]',
]

export const weight = 0.3

export const commands = {
  eval: {
    args: (g) => [g.oneOf(...SCRIPTS), 1, g.anyKey(), g.value()],
    allowed: (args) => SCRIPTS.includes(args[1]) && String(args[2]) === '1' && args.length > 4,
  },
}
