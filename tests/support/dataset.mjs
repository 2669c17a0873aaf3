// Commands that make a small and a large value of every type.

const range = (length, item) => Array.from({ length }, (_, i) => item(i))
const FAR = 4_102_444_800_000

/** Those that Redis 6 has. */
export function classicDataset(large = 3000) {
  const collections = [3, large].flatMap((size) => [
    ['RPUSH', `list:${size}`, ...range(size, (i) => (i % 3 ? `item ${i}` : (-7) ** (i % 19)))],
    ['SADD', `set:${size}`, ...range(size, (i) => `member ${i}`)],
    ['SADD', `integers:${size}`, ...range(size, (i) => i * 70_000)],
    ['HSET', `hash:${size}`, ...range(size, (i) => [`field ${i}`, i * 300]).flat()],
    ['ZADD', `zset:${size}`, 'inf', 'top', '-inf', 'bottom', ...range(size, (i) => [i / 7, `m${i}`]).flat()],
    ['PFADD', `visitors:${size}`, ...range(size, (i) => i)],
    ...range(size, (i) => ['XADD', `stream:${size}`, `${i + 1}-1`, 'n', i, ...(i % 5 ? [] : ['extra', 'x'])]),
    ['XGROUP', 'CREATE', `stream:${size}`, 'group', 0],
    ['XREADGROUP', 'GROUP', 'group', 'reader', 'COUNT', 2, 'STREAMS', `stream:${size}`, '>'],
  ])
  return [
    ...collections,
    ['MSET', 'empty', '', 'number', -70_000, 'binary\0\xff', '\r\n\0\xfe', 'long', 'abc'.repeat(large * 10)],
    ['RPUSH', 'wide', 'w'.repeat(large * 4), 'x'],
    ['GEOADD', 'places', 13.361389, 38.115556, 'Palermo'],
    ['SETBIT', 'bits', large * 30, 1],
    ['PEXPIREAT', 'list:3', FAR],
    ['SELECT', 9],
    ['SET', 'elsewhere', 'v'],
    ['SELECT', 0],
  ]
}

export function fullDataset(large = 3000) {
  const expiring = [3, large].flatMap((size) => [
    ['HSET', `expiring:${size}`, ...range(size, (i) => [`f${i}`, i]).flat()],
    ['HPEXPIREAT', `expiring:${size}`, FAR, 'FIELDS', 2, 'f0', 'f2'],
    ['XDEL', `stream:${size}`, '3-1'],
  ])
  return [...classicDataset(large), ...expiring]
}

export async function fill(client, commands) {
  const replies = await Promise.all(commands.map((args) => client.call(...args)))
  for (const { type, text } of replies) if (type === '-') throw new Error(text)
}
