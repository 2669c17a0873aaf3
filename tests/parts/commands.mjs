// What the differential test's generators do not say about running each command.
import { createHash } from 'node:crypto'

/** These report memory or durations, which differ from one engine to another. */
export const isMeasurement = (name) =>
  /^(info|ft\.(hybrid|info|profile)|memory\|(doctor|malloc-stats|stats)|client\|(info|list)|slowlog\|get|latency\|histogram|minium\|link)$/.test(
    name,
  )

/** A dump of the string `v`, with no checksum. */
const PAYLOAD = `\x00\x01v\x06${'\0'.repeat(9)}`
const LIBRARY = `#!lua name=library
redis.register_function{function_name = 'f', callback = function() return 1 end, flags = {'no-writes'}}`
const SHA = createHash('sha1').update('return 1').digest('hex')
const LOAD_SCRIPT = ['SCRIPT', 'LOAD', 'return 1']
const LOAD_LIBRARY = ['FUNCTION', 'LOAD', LIBRARY]
const JSON_ARGUMENTS = {
  arrappend: 'k $..* 1',
  arrindex: 'k $..* 1',
  arrinsert: 'k $..* 0 1',
  arrlen: 'k $..*',
  arrpop: 'k $..*',
  arrtrim: 'k $..* 0 1',
  clear: 'k $..*',
  debug: 'MEMORY k',
  del: 'k $..*',
  forget: 'k $..*',
  get: 'k $..[?(@=~"b")]',
  merge: 'k $ {"a":null}',
  mget: 'k $..*',
  mset: 'k $..* 1.5',
  numincrby: 'k $..* 1.5',
  nummultby: 'k $..* 1.5',
  numpowby: 'k $..* 1.5',
  objkeys: 'k $..*',
  objlen: 'k $..*',
  resp: 'k $..*',
  set: 'k $.a [1.1] FPHA FP16',
  strappend: 'k $..* "c"',
  strlen: 'k $..*',
  toggle: 'k $..*',
  type: 'k $..*',
}

/** For each kind of sketch, the commands that make one, and the arguments of the others after their key. */
const SKETCHES = {
  bf: [
    'BF.RESERVE k 0.1 1',
    'add a, card, debug, exists a, info ITEMS, insert ITEMS a b, loadchunk 3 ab, madd a b, mexists a b, scandump 0',
  ],
  cf: [
    'CF.RESERVE k 4',
    `add a, addnx a, compact, count a, debug, del a, exists a, info, insert ITEMS a a a a a, insertnx ITEMS a,
    loadchunk 3 ab, mexists a b, scandump 0`,
  ],
  cms: ['CMS.INITBYDIM k 9 2', 'incrby a 1, info, merge 1 k WEIGHTS 2, query a'],
  tdigest: [
    'TDIGEST.CREATE k',
    `add 1 2, byrank 0, byrevrank 0, cdf 1, info, max, merge 1 k, min, quantile 0.5, rank 1, reset, revrank 1,
    trimmed_mean 0 1`,
  ],
  topk: ['TOPK.RESERVE k 1 1 1 0.9', 'add a b, count a, incrby a 9 b 99, info, list WITHCOUNT, query a'],
}
const SKETCH_EXAMPLES = Object.entries(SKETCHES).flatMap(([family, [create, others]]) =>
  [[create], ...others.split(/,\s+/).map((it) => [create, `${family}.${it.replace(/^\w+/, '$& k')}`])].map(
    (commands) => [commands.at(-1).split(' ')[0].toLowerCase(), commands],
  ),
)

/** A source with its destination, and the arguments of each command on them. */
const SERIES = [
  'TS.ADD k 1 0.5 LABELS a b',
  'TS.CREATE d LABELS a b',
  'TS.CREATERULE k d AGGREGATION avg 5',
  'TS.MADD k 2 1 k 9 2',
]
const SERIES_ARGUMENTS = {
  add: 'k 3 1e-20',
  alter: 'k RETENTION 5',
  create: 'n',
  createrule: 'k n AGGREGATION twa 5',
  decrby: 'k 1 TIMESTAMP 20',
  del: 'k 2 2',
  deleterule: 'k d',
  get: 'd LATEST',
  incrby: 'k 1 TIMESTAMP 20',
  info: 'k DEBUG',
  madd: 'k 4 1',
  mget: 'WITHLABELS FILTER a=b',
  mrange: '- + FILTER a=b GROUPBY a REDUCE sum',
  mrevrange: '- + FILTER a=b',
  queryindex: 'a=b',
  range: 'k - + AGGREGATION twa,std.s 2 EMPTY',
  revrange: 'k - +',
}

const SCHEMA = 'ON JSON SCHEMA $.t AS t TEXT $.g AS g TAG $.n AS n NUMERIC $.p AS p GEO'
const INDEXED = ['JSON.SET k $ {"t":"Walking","g":"a","n":1,"p":"1,2"}', `FT.CREATE i ${SCHEMA}`]
const COLLECTION = [INDEXED[0], `MINIUM.INDEX i ${SCHEMA}`]
const FIND = 'MINIUM.FIND i TEXT walked 0 TAG g 1 a RANGE n 0 2 WITHIN p 1 2 9'
const INDEX_ARGUMENTS = {
  _list: '',
  aggregate:
    ' i walk LOAD * APPLY upper(@t) GROUPBY 1 @g REDUCE RANDOM_SAMPLE 2 @n 1 SORTBY 1 @g WITHCURSOR COUNT 1',
  aliasadd: ' a i',
  aliasupdate: ' a i',
  alter: ' i SCHEMA ADD $.a[?(@>1)] NUMERIC',
  create: ' j LANGUAGE german FILTER @n>1 SCHEMA v VECTOR FLAT 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2',
  dictadd: ' d a',
  dictdel: ' d a',
  dictdump: ' d',
  dropindex: ' i DD',
  explain: ' i walk',
  explaincli: ' i walk',
  info: ' i',
  profile: ' i SEARCH QUERY walk',
  search: ' i %walkin%|@g:{a} SORTBY n',
  spellcheck: ' i walkin',
  syndump: ' i',
  synupdate: ' i group a b',
  tagvals: ' i g',
}

/** The commands of one connection, for what has no generator or needs more than its generator gives. */
export const EXAMPLES = {
  'acl|dryrun': ['ACL DRYRUN default GET k'],
  bgrewriteaof: ['BGREWRITEAOF'],
  bgsave: ['BGSAVE'],
  command: ['COMMAND'],
  'command|docs': ['COMMAND DOCS get xadd'],
  'command|getkeys': ['COMMAND GETKEYS EVAL script 1 k', 'COMMAND GETKEYS SORT a STORE b'],
  'client|caching': ['HELLO 3', 'CLIENT TRACKING ON OPTIN', 'CLIENT CACHING YES'],
  'client|pause': ['CLIENT PAUSE 0 WRITE'],
  'command|getkeysandflags': ['COMMAND GETKEYSANDFLAGS BITFIELD k GET u8 0'],
  discard: ['MULTI', 'DISCARD'],
  evalsha: [LOAD_SCRIPT, `EVALSHA ${SHA} 0`],
  evalsha_ro: [LOAD_SCRIPT, `EVALSHA_RO ${SHA} 0`],
  exec: ['MULTI', 'INCR n', 'EXEC'],
  fcall: [LOAD_LIBRARY, 'FCALL f 0'],
  fcall_ro: [LOAD_LIBRARY, 'FCALL_RO f 0'],
  ...Object.fromEntries(
    Object.entries(INDEX_ARGUMENTS).map(([name, rest]) => [`ft.${name}`, [...INDEXED, `FT.${name}${rest}`]]),
  ),
  'ft.aliasdel': [...INDEXED, 'FT.ALIASADD a i', 'FT.ALIASDEL a'],
  'ft.cursor|del': [...INDEXED, 'FT.CURSOR DEL i 1'],
  'ft.cursor|read': [...INDEXED, 'FT.CURSOR READ i 1'],
  'ft.hybrid': [
    'FT.CREATE i SCHEMA t TEXT v VECTOR FLAT 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2',
    'HSET k t walk v a',
    'FT.HYBRID i SEARCH walk VSIM @v $q PARAMS 2 q b',
  ],
  'ft.sugadd': ['FT.SUGADD k Éclair 1 PAYLOAD p'],
  'ft.sugdel': ['FT.SUGADD k a 1', 'FT.SUGDEL k a'],
  'ft.sugget': ['FT.SUGADD k apple 1', 'FT.SUGGET k op FUZZY WITHSCORES'],
  'ft.suglen': ['FT.SUGLEN k'],
  'function|delete': [LOAD_LIBRARY, 'FUNCTION DELETE library'],
  info: ['INFO everything'],
  ...Object.fromEntries(SKETCH_EXAMPLES),
  ...Object.fromEntries(
    Object.entries(SERIES_ARGUMENTS).map(([name, rest]) => [
      `ts.${name}`,
      [...SERIES, ...(name === 'createrule' ? ['TS.CREATE n'] : []), `TS.${name} ${rest}`],
    ]),
  ),
  'minium.series': [...SERIES, 'MINIUM.SERIES k ts.add 20 1'],
  'cms.initbyprob': ['CMS.INITBYPROB k 0.1 0.1'],
  ...Object.fromEntries(
    Object.entries(JSON_ARGUMENTS).map(([name, rest]) => [
      `json.${name}`,
      ['JSON.SET k $ {"a":[1,"b",true]}', `JSON.${name} ${rest}`],
    ]),
  ),
  migrate: ['MIGRATE 127.0.0.1 0 missing 0 1000'],
  'minium.find': [...COLLECTION, FIND],
  'minium.index': [
    'JSON.SET k $ {"t":"Kinder","v":[1]}',
    'MINIUM.INDEX i ON JSON LANGUAGE german SCHEMA $.t TEXT $.v AS v VECTOR HNSW 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2',
    'MINIUM.FIND i TEXT kind 0 NEAR v a',
  ],
  'minium.put': ['MINIUM.PUT k {"v":0} $.v 4 abcd', 'JSON.GET k'],
  'minium.track': [...COLLECTION, 'MULTI', 'MINIUM.TRACK name FT.SEARCH i walk', 'EXEC'],
  'minium.watch': [...COLLECTION, `MINIUM.WATCH ${FIND}`, 'MULTI', 'EXEC'],
  'hotkeys|get': ['HOTKEYS GET'],
  'hotkeys|help': ['HOTKEYS HELP'],
  'hotkeys|reset': ['HOTKEYS RESET'],
  'hotkeys|start': ['HOTKEYS START METRICS 1 NET', 'GET k'],
  'hotkeys|stop': ['HOTKEYS STOP'],
  'minium|catalog': ['MINIUM CATALOG name value', 'MINIUM CATALOG'],
  'minium|bus': ['MINIUM BUS bytes'],
  'minium|token': ['MINIUM TOKEN token'],
  'minium|upgrade': ['MINIUM UPGRADE'],
  'minium|edit': ['MINIUM EDIT k LENGTH 0'],
  'minium|link': ['MINIUM LINK START ws://127.0.0.1:1 *', 'MINIUM LINK REJECTED', 'MINIUM LINK LEAVE'],
  'minium|pending': ['MINIUM PENDING k'],
  'minium|split': [['MINIUM', 'SPLIT', 'a "b c"']],
  'minium|end-script': ['MINIUM END-SCRIPT'],
  'minium|sync': ['MINIUM SYNC bytes'],
  'minium|gateway': ['MINIUM GATEWAY'],
  'minium|export': ['MINIUM EXPORT'],
  'minium|import-apply': [['MINIUM', 'IMPORT-FEED', 'PFADD h a\r\n'], 'MINIUM IMPORT-APPLY'],
  'minium|import-feed': [['MINIUM', 'IMPORT-FEED', 'SET k v\r\n']],
  'minium|import-trim': [['MINIUM', 'IMPORT-FEED', '*3\r\n'], 'MINIUM IMPORT-TRIM'],
  'minium|shard-drop': ['MINIUM SHARD-DROP 0 0 0 0 16383'],
  'minium|shard-map': ['MINIUM SHARD-MAP'],
  'minium|shard-read': ['MINIUM SHARD-READ 0 0 0 0 16383'],
  'minium|shard-read-part': ['RPUSH l a b', 'MINIUM SHARD-READ-PART 0 0 l 0'],
  'minium|shard-set': [['MINIUM', 'SHARD-SET', 1, '{}', '']],
  'minium|shard-setup': ['MINIUM SHARD-SETUP'],
  'minium|shard-write': [`MINIUM SHARD-WRITE 0 0 k 0 ${PAYLOAD}`, 'GET k'],
  'minium|shard-write-part': ['MINIUM SHARD-WRITE-PART 0 0 k string 0 0 2 ab', 'GET k'],
  'module|help': ['MODULE HELP'],
  'module|list': ['MODULE LIST'],
  pfselftest: ['PFSELFTEST'],
  psync: ['PSYNC ? -1'],
  quit: ['QUIT'],
  replicaof: ['REPLICAOF NO ONE'],
  'restore-asking': [`RESTORE-ASKING k 0 ${PAYLOAD}`, 'GET k'],
  save: ['SAVE'],
  shutdown: ['SHUTDOWN ABORT'],
  sync: ['SYNC'],
  xidmprecord: ['XADD s 1-1 f v', 'XIDMPRECORD s producer message 1-1'],
}

/** The handlers that have only an error to give to an idle store in memory. */
export const REFUSALS = {
  'acl|load': /not configured to use an ACL file/,
  'acl|save': /not configured to use an ACL file/,
  bgrewriteaof: /in memory only/,
  bgsave: /in memory only/,
  'config|rewrite': /without a config file/,
  debug: /DEBUG command not allowed/,
  'ft.cursor|del': /Cursor does not exist/,
  'ft.cursor|read': /Cursor not found/,
  failover: /No failover in progress/,
  'function|kill': /^-NOTBUSY/,
  'latency|graph': /No samples available/,
  'minium|end-script': /^-NOTBUSY/,
  'minium|edit': /only undoes the writes/,
  'minium|sync': /another version of the sync protocol/,
  'minium|gateway': /must be a replica/,
  'minium|bus': /cluster support disabled/,
  'module|load': /MODULE command not allowed/,
  'module|loadex': /MODULE command not allowed/,
  'module|unload': /MODULE command not allowed/,
  save: /in memory only/,
  'script|kill': /^-NOTBUSY/,
  shutdown: /No shutdown in progress/,
}
