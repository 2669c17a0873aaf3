//! Each parser, with valid inputs to start from. What a parser accepts is then used, since that is where a
//! fault that it let through shows.

use minium::engine::{Engine, Machine};
use minium::keyspace::Clock;
use minium::keyspace::SnapshotLoader;
use minium::persist::{Request, Response, Step, StorageMode};
use minium::rdb::{self, payload};
use minium::resp::{Answer, Reply, write_command};
use minium::search::vector::{self, Tuning, Vectors};
use minium::server::config::Config;
use minium::server::config::file::{self, Files};
use minium::server::{Handle, Origin, Purpose, Server};
use minium::table;
use minium::tabs::{Leader, Member};
use minium::types::glob;

pub struct Target {
    pub name: &'static str,
    pub seeds: fn() -> Vec<Vec<u8>>,
    pub run: fn(&[u8]),
}

pub const TARGETS: &[Target] = &[
    Target { name: "resp", seeds: || vec![commands_of(FILL), FILL.replace(';', "\r\n").into()], run: resp },
    Target {
        name: "rdb",
        seeds: || [Purpose::Copy, Purpose::Export { is_streamed: false }].map(snapshot).into(),
        run: rdb_file,
    },
    Target { name: "restore", seeds: dumps, run: restore },
    Target { name: "log", seeds: stored_streams, run: log },
    Target { name: "lua", seeds: || texts(LUA), run: |source| script(source, b"") },
    Target {
        name: "patterns",
        seeds: || texts(r"(%a+)=(%b())|%f[%w]x-.?$|^[^%]]*()%1"),
        run: |it| script(PATTERNS, it),
    },
    Target {
        name: "cjson",
        seeds: || texts(r#"{"a":[1,-2.5e3,null,true],"\u00e9\n":{}}"#),
        run: |it| script(CJSON, it),
    },
    Target {
        name: "cmsgpack",
        seeds: || vec![b"\x93\x81\xa1a\xcd\x01\x00\xc3\xca\0\0\0\0".into()],
        run: |it| script(CMSGPACK, it),
    },
    Target { name: "struct", seeds: || texts(">!4bhI3dc2sBc0x"), run: |it| script(STRUCT, it) },
    Target { name: "json", seeds: || texts(JSON), run: json_text },
    Target { name: "jsonpath", seeds: || JSON_PATHS.split(';').map(Vec::from).collect(), run: json_path },
    Target { name: "cbor", seeds: || texts(JSON).iter().map(|it| cbor_of(it)).collect(), run: cbor },
    Target { name: "query", seeds: || QUERIES.split('\n').map(Vec::from).collect(), run: query },
    Target {
        name: "search-options",
        seeds: || SEARCHES.split('\n').map(Vec::from).collect(),
        run: search_options,
    },
    Target {
        name: "expression",
        seeds: || EXPRESSIONS.split('\n').map(Vec::from).collect(),
        run: expression,
    },
    Target { name: "vector-field", seeds: || texts(VECTOR_FIELDS), run: vector_field },
    Target { name: "vector-graph", seeds: saved_graph, run: vector_graph },
    Target { name: "glob", seeds: || texts(r"*a[^b-d]?\*[x]*"), run: globs },
    Target { name: "config", seeds: || texts(CONFIG), run: config },
    Target { name: "tabs", seeds: || tabs_with(b""), run: |message| _ = tabs_with(message) },
    Target { name: "cluster", seeds: || cluster_with(b""), run: |message| _ = cluster_with(message) },
    Target { name: "replica", seeds: primary_streams, run: replica },
    Target { name: "sync-hub", seeds: || sync_with(0, b"")[0].clone(), run: |it| _ = sync_with(0, it) },
    Target { name: "sync-device", seeds: || sync_with(1, b"")[1].clone(), run: |it| _ = sync_with(1, it) },
];

const FILL: &str = "SET s text PX 5000;SET n 12;RPUSH l a 1 bb -70000;HSET h f v g 2;HSET e f v g 2;HPEXPIRE e 9000 FIELDS 1 f;\
    SADD i 1 2 70000;SADD t a b;ZADD z 1.5 a 2 b;PFADD p a b;XADD x 1-1 f v;XADD x IDMP p m * g w;XGROUP CREATE x g 0;\
    XREADGROUP GROUP g c STREAMS x >;XDEL x 1-1";
const KEYS: &str = "s n l h e i t z p x";
/// Each is tried on every key, in the place of `K`.
const USES: &str = "DUMP K;MEMORY USAGE K;COPY K copy REPLACE;APPEND K x;PFCOUNT K;PFADD K q;LRANGE K 0 -1;LINSERT K BEFORE a b;\
    RPOP K 2;HGETALL K;HSET K f w;HTTL K FIELDS 1 g;HDEL K g;SMEMBERS K;SADD K 5;SPOP K;ZRANGE K 0 -1 WITHSCORES;ZADD K 1 c;ZPOPMAX K;\
    XINFO STREAM K FULL;XREVRANGE K + -;XADD K * a b;XAUTOCLAIM K g d 0 0;XREADGROUP GROUP g c STREAMS K >;XTRIM K MAXLEN 1;DUMP K";
const LUA: &str = "local t = {1, 'a', x = 2.5; [3] = nil} for i = 1, #t do t[i] = i .. '' end return t|\
    local function f(a, ...) if a > 1 and not nil then return f(a - 1, ...) else return select('#', ...) end end return f(3, 4)|\
    for k, v in pairs({a = 1}) do repeat local s = [[x]] until s while false do break end end --[=[c]=] return -2 ^ 3 % 4|\
    return pcall(string.format, '%5.2f%q', 1, 'a'), coroutine.wrap(function() coroutine.yield(redis.call('ping')) end)()";
const PATTERNS: &[u8] = b"local p, s = ARGV[1], 'key=(a(b)) xx key]' .. ARGV[1] \
    pcall(s.find, s, p) pcall(s.gsub, s, p, p) pcall(s.format, p, 1, s, 2.5) for _ in s:gmatch(p) do end";
const CJSON: &[u8] = b"pcall(cjson.encode, ARGV[1]) return cjson.encode(cjson.decode(ARGV[1]))";
const CMSGPACK: &[u8] =
    b"pcall(cmsgpack.unpack_limit, ARGV[1], 2, 1) return cmsgpack.pack(cmsgpack.unpack(ARGV[1]))";
const STRUCT: &[u8] = b"pcall(struct.size, ARGV[1]) pcall(struct.unpack, ARGV[1], ARGV[1]:rep(4)) \
    return struct.pack(ARGV[1], 1, 2, 3, 4.5, '67', '8', 1, '9')";
const JSON: &str = r#"{"a":[1,-2.5e3,null,{"a":true}],"\u00e9\n":{"b":"\ud83d\ude00"},"n":18446744073709551615}|[[1.1,2],[]]"#;
const JSON_PATHS: &str =
    r#"$..a[-1,0];a[1:-1:2].*;$['n',"a"]..*;$..[?(@.a==true||(@>-1.5&&$.n!=@[0]))];$..[?@=~"(?i)^[^a]+$"]"#;
/// Each is tried with a path in the place of `P`.
const JSON_USES: &str = r#"JSON.GET k P;JSON.RESP k P;JSON.ARRINDEX k P 1;JSON.NUMMULTBY k P 2;JSON.STRAPPEND k P "x";JSON.TOGGLE k P;
    JSON.ARRINSERT k P -1 [1];JSON.ARRPOP k P 0;JSON.MERGE k P {"a":{"a":null}};JSON.MSET k P [[2]] k P {};JSON.ARRTRIM k P 1 1;JSON.CLEAR k P;JSON.DEL k P"#;
/// What precedes the string of CBOR in a payload.
const JSON_HEADER: &[u8] = b"\x07\x81\x45\xe2\x52\x38\xdf\x91\x2c\x04\x05";
const INDEXES: &str = r#"FT.CREATE i SCHEMA t TEXT g TAG INDEXMISSING n NUMERIC p GEO v VECTOR HNSW 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2
MINIUM.INDEX c ON JSON SCHEMA $.t AS t TEXT $.g AS g TAG $.n AS n NUMERIC $.v AS v VECTOR FLAT 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2
HSET a t walking,東京,red g x,y n 1 p 1,2 v a
JSON.SET b $ {"t":"walked,東京","g":["x"],"n":[1,2],"v":[3]}"#;
const QUERIES: &str = r#"(walk* | -"red 東京") ~%%wlk%% @t:(w'r?d' $q)=>{$weight:2;$slop:1;$inorder:true}
@g:{x|"y"|*z*} @n:[(-1.5e3 +inf] @n>=$n @p:[1 2 3 km] ismissing(@g) @v:[VECTOR_RANGE 9 $q]
(*)=>[KNN 2 @v $q EF_RUNTIME 3 AS far]"#;
const SEARCHES: &str = "FT.SEARCH i walk RETURN 3 t AS u SORTBY n DESC LIMIT 0 9 SUMMARIZE LEN 1 HIGHLIGHT FILTER n 0 9 WITHSORTKEYS
MINIUM.FIND c NOT TAG g 1 z RANGE n (0 9 PREFIX 東京,wa 1 t SORTBY n DESC AFTER N0000000000000001g62. WITHCURSORS
MINIUM.FIND c NEAR v a LIMIT 1 AFTER N8000000000000000.62.0000000100000002
FT.AGGREGATE i walk ADDSCORES LOAD 3 @g AS h APPLY split(@h) AS k GROUPBY 1 @k REDUCE QUANTILE 2 @n 0.5 REDUCE FIRST_VALUE 4 @t BY @n DESC SORTBY 2 @k DESC MAX 2 WITHCURSOR COUNT 1
FT.HYBRID i SEARCH walk YIELD_SCORE_AS s VSIM @v $q RANGE 2 RADIUS 9 FILTER @g:{x} COMBINE LINEAR 4 ALPHA 1 WINDOW 2 LOAD * LIMIT 0 1 PARAMS 2 q a
FT.SPELLCHECK i walkin DISTANCE 4 TERMS INCLUDE d
FT.CREATE j ON JSON PREFIX 1 b FILTER @n>0 LANGUAGE french STOPWORDS 1 a SCHEMA $.t TEXT WEIGHT 2 SORTABLE $..n AS n NUMERIC";
const EXPRESSIONS: &str = r#"case(exists(@n) && !(@n >= 2 || @t == NULL), -@n^2 % 1e3 / log(.5), geodistance(@p, 1, "2"))
format('%s\'%%', substr(upper(@t), -9, strlen(@g))) != split(to_str(contains(@t, @g)), ",", " ")
timefmt(month(@n) * 1e9 + parsetime("29 Feb 24 1:30 pm -01:00", "%d %b %y %I:%M %p %z"), "%c %G-%V %j") < matched_terms(2)"#;
const VECTOR_FIELDS: &str = "HNSW 8 TYPE INT8 DIM 2 DISTANCE_METRIC L2 M 2|FLAT 8 TYPE FLOAT16 DIM 3 DISTANCE_METRIC COSINE BLOCK_SIZE 9|\
    HNSW 12 TYPE FLOAT64 DIM 1 DISTANCE_METRIC IP EF_CONSTRUCTION 3 EF_RUNTIME 2 EPSILON 0.5";
const CONFIG: &str = "port 1\r\nsave 60 1\nmaxmemory 1gb\nuser a on >p ~k* (+get &c)\nrequirepass \"a\\x20b\"\nreplicaof h 1\ninclude *.conf|\
    sentinel monitor m h 1 2\nsentinel auth-pass m 'p'\nsentinel known-replica m r 2";

fn texts(list: &str) -> Vec<Vec<u8>> {
    list.split('|').map(Vec::from).collect()
}

fn server_with(change: impl FnOnce(&mut Config)) -> Server {
    let mut config = Config::with("edge", false, &[]).expect("the defaults");
    (config.script_max_work, config.proto_max_bulk_len) = (200_000, 1 << 20);
    change(&mut config);
    let mut server = Server::new(config, Default::default(), Clock::new(|| 1_000_000, || 0), 1);
    server.host.runtime = "edge".into();
    server
}

fn engine_with(change: impl FnOnce(&mut Config)) -> (Engine, Handle) {
    let mut engine = Engine::new(server_with(change), StorageMode::Memory);
    let handle =
        engine.server.connect(Origin::Remote { peer: "127.0.0.1:1".into(), local: "127.0.0.1:2".into() });
    (engine, handle)
}

fn commands_of(text: &str) -> Vec<u8> {
    let mut out = Vec::new();
    text.split(';').for_each(|it| {
        write_command(&mut out, &it.split_whitespace().map(str::as_bytes).collect::<Vec<_>>())
    });
    out
}

fn call(engine: &mut Engine, handle: Handle, words: &[&[u8]]) -> Vec<u8> {
    let mut out = Reply::default();
    engine.server.execute(handle, table::find(words[0]), words, &mut out);
    engine.server.hurry(handle);
    out.bytes
}

fn text_of(reply: &[u8]) -> Vec<u8> {
    if let Ok(Answer::Text(text)) = Answer::take(&mut &reply[..]) { text } else { Vec::new() }
}

fn filled() -> (Engine, Handle) {
    let (mut engine, handle) = engine_with(|_| {});
    engine.feed(handle, &commands_of(FILL));
    (engine, handle)
}

fn use_key(engine: &mut Engine, handle: Handle, key: &[u8]) {
    for command in USES.split(';') {
        let words: Vec<_> =
            command.split_whitespace().map(|it| if it == "K" { key } else { it.as_bytes() }).collect();
        call(engine, handle, &words);
    }
}

fn resp(input: &[u8]) {
    let (mut engine, handle) = filled();
    for piece in input.chunks(input.len() / 2 + 1) {
        engine.feed(handle, piece);
        engine.tick();
        while engine.next_output().is_some() && !engine.output().is_empty() {}
    }
}

fn snapshot(purpose: Purpose) -> Vec<u8> {
    let server = &mut filled().0.server;
    let reader = server.start_snapshot(purpose);
    let body = server.read_snapshot(&reader, 1 << 20);
    [reader.header().expect("a small store"), body.to_vec()].concat()
}

fn rdb_file(input: &[u8]) {
    let (mut engine, handle) = engine_with(|_| {});
    let (server, mut loader) = (&mut engine.server, SnapshotLoader::default());
    _ = input
        .chunks(97)
        .try_for_each(|piece| loader.load(piece, &mut server.keys, &server.config.limits).map(drop));
    let keys: Vec<_> = server.keys.database().table().iter().map(|entry| entry.key().to_vec()).collect();
    keys.iter().for_each(|key| use_key(&mut engine, handle, key));
}

fn dumps() -> Vec<Vec<u8>> {
    let (mut engine, _) = filled();
    let keys = &mut engine.server.keys;
    let both = |key: &str| {
        let value = keys.find(key.as_bytes()).expect("it was filled").value();
        [rdb::Style::Compact, rdb::Style::Portable].map(|style| {
            let mut out = Vec::new();
            rdb::write_entry(&mut out, b"", value, None, style);
            // Without the empty key, an entry is a payload's body.
            out.remove(1);
            out
        })
    };
    KEYS.split(' ').flat_map(both).collect()
}

fn restore(body: &[u8]) {
    let (mut engine, handle) = engine_with(|_| {});
    let sealed = payload::seal(body.into(), rdb::NEWEST_VERSION);
    if call(&mut engine, handle, &[b"RESTORE", b"k", b"0", &sealed]) == b"+OK\r\n" {
        use_key(&mut engine, handle, b"k");
    }
}

/// The document at `k` must print the same after it has been stored and read back.
fn check_stored_json(engine: &mut Engine, handle: Handle) {
    let dump = text_of(&call(engine, handle, &[b"DUMP", b"k"]));
    if !dump.is_empty() {
        assert_eq!(call(engine, handle, &[b"RESTORE", b"copy", b"0", &dump, b"REPLACE"]), b"+OK\r\n");
        assert_eq!(call(engine, handle, &[b"JSON.GET", b"copy"]), call(engine, handle, &[b"JSON.GET", b"k"]));
    }
}

fn use_json(engine: &mut Engine, handle: Handle, path: &[u8]) {
    for command in JSON_USES.split(';') {
        let words: Vec<_> =
            command.split_whitespace().map(|it| if it == "P" { path } else { it.as_bytes() }).collect();
        check_stored_json(engine, handle);
        call(engine, handle, &words);
    }
}

fn json_text(text: &[u8]) {
    let (mut engine, handle) = engine_with(|_| {});
    if call(&mut engine, handle, &[b"JSON.SET", b"k", b"$", text]) == b"+OK\r\n" {
        let printed = call(&mut engine, handle, &[b"JSON.GET", b"k"]);
        call(&mut engine, handle, &[b"JSON.SET", b"again", b"$", &text_of(&printed)]);
        assert_eq!(call(&mut engine, handle, &[b"JSON.GET", b"again"]), printed);
        call(&mut engine, handle, &[b"JSON.SET", b"k", b"$", text, b"FPHA", b"BF16"]);
        use_json(&mut engine, handle, b"$..*");
    }
}

fn json_path(path: &[u8]) {
    let (mut engine, handle) = engine_with(|_| {});
    call(&mut engine, handle, &[b"JSON.SET", b"k", b"$", &texts(JSON)[0]]);
    use_json(&mut engine, handle, path);
}

fn engine_with_indexes() -> (Engine, Handle) {
    let (mut engine, handle) = engine_with(|_| {});
    for line in INDEXES.lines() {
        let reply = call(&mut engine, handle, &line.split(' ').map(str::as_bytes).collect::<Vec<_>>());
        assert_ne!(reply[0], b'-');
    }
    (engine, handle)
}

fn query(text: &[u8]) {
    let (mut engine, handle) = engine_with_indexes();
    call(&mut engine, handle, &[b"HSET", b"text", b"t", text, b"g", text]);
    for (command, index, dialect) in
        [("FT.SEARCH", "i", "1"), ("FT.SEARCH", "c", "2"), ("FT.SEARCH", "i", "2"), ("FT.EXPLAIN", "i", "3")]
    {
        let options = ["DIALECT", dialect, "PARAMS", "4", "q", "a", "n", "1"].map(str::as_bytes);
        call(&mut engine, handle, &[&[command.as_bytes(), index.as_bytes(), text], &options[..]].concat());
    }
    call(&mut engine, handle, &[b"FT.SEARCH", b"i", text, b"HIGHLIGHT", b"SUMMARIZE", b"LEN", b"2"]);
    call(&mut engine, handle, &[b"MINIUM.FIND", b"c", b"PREFIX", text, b"0"]);
}

/// Its values then go through each kind of step.
fn expression(text: &[u8]) {
    let (mut engine, handle) = engine_with_indexes();
    let line = "FT.AGGREGATE i walk LOAD * APPLY E AS x SORTBY 1 @x GROUPBY 1 @x REDUCE TOLIST 1 @x REDUCE STDDEV 1 @x";
    let words: Vec<_> =
        line.split(' ').map(|word| if word == "E" { text } else { word.as_bytes() }).collect();
    let reply = call(&mut engine, handle, &words);
    assert!(reply.starts_with(b"*") || reply.starts_with(b"-SEARCH_") || reply.starts_with(b"-OOM"));
}

fn search_options(line: &[u8]) {
    if [&b"FT."[..], b"MINIUM."].iter().any(|lead| line.starts_with(lead)) {
        let (mut engine, handle) = engine_with_indexes();
        call(&mut engine, handle, &line.split(|byte| *byte == b' ').collect::<Vec<_>>());
        call(&mut engine, handle, &[b"FT.SEARCH", b"j", b"*"]);
    }
}

fn cbor_of(text: &[u8]) -> Vec<u8> {
    let (mut engine, handle) = engine_with(|_| {});
    call(&mut engine, handle, &[b"JSON.SET", b"k", b"$", text, b"FPHA", b"FP16"]);
    let dump = text_of(&call(&mut engine, handle, &[b"DUMP", b"k"]));
    let mut input = rdb::Input(&dump[JSON_HEADER.len()..]);
    input.string().ok().and_then(|string| string.expand().ok()).expect("a document").into()
}

fn cbor(bytes: &[u8]) {
    let ((mut engine, handle), mut body) = (engine_with(|_| {}), JSON_HEADER.to_vec());
    rdb::write_bytes(&mut body, bytes);
    body.push(0);
    if call(&mut engine, handle, &[b"RESTORE", b"k", b"0", &payload::seal(body, 9)]) == b"+OK\r\n" {
        use_json(&mut engine, handle, b"$..*");
    }
}

fn vector_options(text: &[u8]) -> Option<vector::Options> {
    let words: Vec<_> = text.split(|byte| *byte == b' ').collect();
    vector::Options::parse(&words).ok().map(|(options, _)| options)
}

/// Adds documents whose vectors are cut from `source`, and links them. A search must find them all.
fn use_vectors(index: &mut dyn Vectors, len: usize, source: &[u8]) {
    let vector = |doc: u32| source.iter().cycle().skip(doc as usize).take(len).copied().collect::<Vec<_>>();
    for doc in 0..24 {
        index.insert(doc, &vector(doc));
    }
    index.finish_loading();
    for doc in 0..4 {
        while index.work() {}
        index.remove(doc);
    }
    let stored = &mut |doc: u32, out: &mut Vec<u8>| out.extend(vector(doc));
    assert_eq!(index.nearest(&vector(0), 30, None, &Tuning::default(), stored).len(), 20);
}

fn vector_field(text: &[u8]) {
    if let Some(options) = vector_options(text) {
        use_vectors(&mut *vector::new(&options), options.byte_len(), text);
    }
}

fn graph_with(piece: &[u8]) -> Box<dyn Vectors> {
    let mut index = vector::new(&vector_options(&texts(VECTOR_FIELDS)[0]).expect("a definition"));
    index.load(piece);
    use_vectors(&mut *index, 2, VECTOR_FIELDS.as_bytes());
    index
}

/// Without its checksum.
fn saved_graph() -> Vec<Vec<u8>> {
    let mut piece = Vec::new();
    graph_with(b"").save(0, &mut piece);
    vec![piece.split_off(8)]
}

fn vector_graph(body: &[u8]) {
    graph_with(&[&xxhash_rust::xxh3::xxh3_64(body).to_le_bytes(), body].concat());
}

type Streams = std::collections::BTreeMap<String, Vec<u8>>;

/// Does one storage request. Returns whether there was one, and it went well.
fn serve(machine: &mut dyn Machine, streams: &mut Streams) -> bool {
    let response = match machine.next_storage() {
        None => return false,
        Some(Request::List) => {
            Response::Listing(streams.iter().map(|(name, it)| (name.clone(), it.len() as u64)).collect())
        }
        Some(Request::Read { name, offset }) => Response::Bytes(streams[&name][offset as usize..].into()),
        Some(Request::Yield) => Response::Written,
        Some(Request::Census) => Response::Census(minium::persist::Census { alone: true, tabs: Vec::new() }),
        Some(Request::Write { steps }) => {
            for step in steps {
                match step {
                    Step::Append { name, bytes, .. } => streams.entry(name).or_default().extend(bytes),
                    Step::Replace { name, bytes } | Step::Claim { name, bytes } => {
                        _ = streams.insert(name, bytes)
                    }
                    _ => {}
                }
            }
            Response::Written
        }
    };
    machine.storage_done(response).is_ok()
}

fn stored() -> Streams {
    let (mut engine, mut streams) = (Engine::new(server_with(|_| {}), StorageMode::Stored), Streams::new());
    while serve(&mut engine, &mut streams) {}
    let handle = engine.server.connect(Origin::Local);
    engine.feed(handle, &commands_of(FILL));
    while serve(&mut engine, &mut streams) {}
    streams.remove(minium::persist::reserve::NAME);
    streams
}

/// The first byte says whether the rest is the log, the manifest, or the commands of a sound chunk.
fn stored_streams() -> Vec<Vec<u8>> {
    let contents = stored().into_values().chain([commands_of(FILL)]);
    (0..).zip(contents).map(|(kind, bytes)| [vec![kind], bytes].concat()).collect()
}

fn log(input: &[u8]) {
    let (Some((kind, bytes)), mut streams) = (input.split_first(), stored()) else { return };
    let Some(stream) = streams.values_mut().nth(usize::from(kind % 3)) else {
        let mut server = server_with(|_| {});
        minium::persist::replay::begin(&mut server);
        return drop(minium::persist::replay::replay(&mut server, bytes));
    };
    *stream = bytes.into();
    for mode in [StorageMode::Salvaged, StorageMode::Stored] {
        let mut engine = Engine::new(server_with(|_| {}), mode);
        while serve(&mut engine, &mut streams) {}
    }
}

fn script(source: &[u8], argument: &[u8]) {
    let (mut engine, handle) = engine_with(|_| {});
    call(&mut engine, handle, &[b"EVAL", source, b"0", argument]);
}

fn globs(input: &[u8]) {
    let (pattern, text) = input.split_at(input.len() / 2);
    _ = (glob::matches(pattern, text, false), glob::matches(input, input, true));
}

struct OneFile<'a>(&'a [u8]);

impl Files for OneFile<'_> {
    fn read(&self, _: &str, path: &str) -> Result<Vec<u8>, String> {
        Ok(if path == "main" { self.0.into() } else { b"user b off\nhz 5".into() })
    }

    fn list(&self, _: &str, _: &str) -> Result<Vec<String>, String> {
        Ok(vec!["other.conf".into()])
    }
}

fn config(input: &[u8]) {
    for is_sentinel in [false, true] {
        if let Ok((config, _)) = file::read(&OneFile(input), Some("main"), Vec::new(), false, is_sentinel) {
            engine_with(|defaults| *defaults = config).0.tick();
        }
    }
}

/// A member and its leader talk, and both get the message halfway. Returns what they said.
fn tabs_with(message: &[u8]) -> Vec<Vec<u8>> {
    let mut member = Member::new(server_with(|_| {}), 7, true);
    let (mut leader, mut streams) = (Leader::new(server_with(|_| {}), 7, member.take_lead()), Streams::new());
    let (handle, mut said) = (member.connect(None), Vec::new());
    for (round, words) in
        ["PING", "SET k v", "BLPOP l 0", "SUBSCRIBE c", "MULTI", "PING", "PING", "PING"].iter().enumerate()
    {
        let words: Vec<_> = words.split(' ').map(str::as_bytes).collect();
        member.call(handle, table::find(words[0]), &words, false);
        while serve(&mut leader, &mut streams) {}
        leader.tick();
        let extra = (round == 5).then(|| message.to_vec());
        let down: Vec<_> =
            std::iter::from_fn(|| leader.next_post()).map(|it| it.bytes).chain(extra.clone()).collect();
        if down.iter().any(|bytes| member.receive(bytes).is_err()) {
            break;
        }
        let up: Vec<_> = std::iter::from_fn(|| member.next_post()).map(|it| it.bytes).chain(extra).collect();
        up.iter().for_each(|bytes| leader.receive(bytes));
        said.extend(down.into_iter().chain(up));
    }
    said
}

/// A node that knows another gets the message. Returns what the two said.
fn cluster_with(message: &[u8]) -> Vec<Vec<u8>> {
    let (mut engine, handle) = engine_with(|config| (config.cluster_enabled, config.port) = (true, 1));
    let (mut other, own) = engine_with(|config| (config.cluster_enabled, config.port) = (true, 2));
    other.feed(own, &commands_of("CLUSTER RESET HARD;CLUSTER ADDSLOTSRANGE 0 99;CLUSTER MEET 127.0.0.1 1"));
    other.tick();
    other.server.next_dial();
    other.next_output();
    let Ok(Answer::Array(mut words)) = Answer::take(&mut other.output()) else { unreachable!("it meets") };
    let Some(Answer::Text(meet)) = words.pop() else { unreachable!("it meets") };
    engine.feed(handle, &commands_of("CLUSTER ADDSLOTSRANGE 100 16383"));
    let pong = text_of(&call(&mut engine, handle, &[b"MINIUM", b"BUS", &meet]));
    call(&mut engine, handle, &[b"MINIUM", b"BUS", message]);
    engine.feed(
        handle,
        &commands_of("CLUSTER NODES;CLUSTER SHARDS;CLUSTER SLOTS;GET k;CLUSTER FAILOVER TAKEOVER"),
    );
    vec![meet, pong]
}

fn primary_streams() -> Vec<Vec<u8>> {
    let (file, id, stream) =
        (snapshot(Purpose::Copy), "a".repeat(40), commands_of("SELECT 1;MULTI;SET k v;EXEC;PING"));
    [(format!("${}", file.len()), ""), (format!("$EOF:{id}"), &id)]
        .map(|(frame, mark)| {
            let opening = format!("{}+FULLRESYNC {id} 5\r\n{frame}\r\n", "+OK\r\n".repeat(4));
            [opening.as_bytes(), &file, mark.as_bytes(), &stream].concat()
        })
        .into()
}

fn replica(input: &[u8]) {
    let (mut engine, handle) = engine_with(|_| {});
    engine.feed(handle, &commands_of("REPLICAOF 127.0.0.1 1"));
    engine.tick();
    let (link, _) = engine.server.next_dial().expect("a replica dials");
    input.chunks(211).for_each(|piece| _ = engine.feed(link, piece));
    engine.feed(handle, &commands_of("INFO replication;REPLICAOF NO ONE;SET k v;ROLE"));
}

/// A device with pending writes meets a server with other data. The first byte of `input` counts the messages that
/// `side` gets, of which 0 is the server, and the rest takes the place of that one. Returns each side's messages so.
fn sync_with(side: usize, input: &[u8]) -> [Vec<Vec<u8>>; 2] {
    let ((mut hub, at_hub), (mut device, app)) = (filled(), engine_with(|_| {}));
    let writer = hub.server.connect(Origin::Local);
    call(&mut hub, writer, &[b"SETRANGE", b"large", b"40000", b"x"]);
    let start = "SET s mine;MINIUM LINK START redis://h:1 ui:*;HSET h f w;RPUSH l c;XADD y * f v;JSON.SET j $ [1];\
        WATCH n;MULTI;INCR n;JSON.ARRAPPEND j $ 2;EXEC;MINIUM LINK CONFIRM;HELLO 3;SUBSCRIBE __minium__:sync";
    device.feed(app, &commands_of(start));
    device.tick();
    call(&mut device, app, &[b"MINIUM", b"LINK", b"LOGIN", b"1"]);
    let (link, _) = device.server.next_dial().expect("a device dials");
    let (mut peers, mut messages) = ([(hub, at_hub), (device, link)], [Vec::new(), Vec::new()]);
    for round in 0..16 {
        let (to, from) = (round % 2, 1 - round % 2);
        if round == 10 {
            call(&mut peers[0].0, writer, &[b"SET", b"ui:piece", b"y"]);
            call(&mut peers[0].0, writer, &[b"BITOP", b"OR", b"large", b"large", b"ui:piece"]);
        }
        let ((sender, line), mut sent) = (&mut peers[from], Vec::new());
        sender.tick();
        while let Some(handle) = sender.next_output() {
            sent.extend(if handle == *line { sender.output() } else { &[] });
            if sender.output().is_empty() {
                return messages;
            }
        }
        let mut sent = &sent[..];
        while let Ok(answer) = Answer::take(&mut sent) {
            let answer = if let Answer::Array(mut words) = answer { words.pop() } else { Some(answer) };
            let Some(Answer::Text(message)) = answer else { continue };
            let number = messages[to].len() as u8;
            messages[to].push([&[number], &message[..]].concat());
            let message = input.strip_prefix(&[number]).filter(|_| to == side).unwrap_or(&message);
            let mut frame = Reply::default();
            if to == 0 {
                write_command(&mut frame.bytes, &[b"MINIUM", b"SYNC", message])
            } else {
                frame.bulk(message)
            }
            let (receiver, line) = &mut peers[to];
            if receiver.feed(*line, &frame.bytes) {
                let reply = receiver.take_output();
                receiver.server.clients[*line].outbox.push(&reply);
            }
        }
    }
    call(&mut peers[1].0, app, &[b"MINIUM", b"LINK", b"REJECTED"]);
    use_key(&mut peers[1].0, app, b"h");
    messages
}
