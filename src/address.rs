//! Where another store listens.

use serde::{Deserialize, Serialize};

const SCHEMES: [&str; 4] = ["redis://", "rediss://", "ws://", "wss://"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// A name, an IP address, or a whole URL, which makes the port irrelevant.
    pub host: String,
    pub port: u16,
}

impl Address {
    /// The host goes into INFO and into URLs, so it can hold neither a password nor a line break.
    pub fn new(host: &[u8], port: u16) -> Result<Self, &'static str> {
        let host = str::from_utf8(host)
            .ok()
            .filter(|host| host.bytes().all(|byte| byte.is_ascii_graphic() && byte != b','));
        let host =
            host.filter(|host| !host.is_empty()).ok_or("the host is not a name, an address or a URL")?;
        let rest = SCHEMES.iter().find_map(|scheme| host.strip_prefix(scheme));
        if rest.unwrap_or(host).split('/').next().is_some_and(|authority| authority.contains('@')) {
            return Err("a password does not belong in a URL: set 'masterauth'");
        }
        if rest.is_none() && host.contains(['/', '?', '#']) {
            return Err("a URL must start with redis://, rediss://, ws:// or wss://");
        }
        Ok(Self { host: host.into(), port })
    }

    /// Reads the `host:port` of a connection's end.
    pub fn host_of(peer: &str) -> &str {
        peer.rsplit_once(':').map_or(peer, |(host, _)| host).trim_matches(['[', ']'])
    }

    pub fn url(&self) -> String {
        let Self { host, port } = self;
        match (host.contains("://"), host.contains(':')) {
            (true, _) => host.clone(),
            (false, true) => format!("redis://[{host}]:{port}"),
            (false, false) => format!("redis://{host}:{port}"),
        }
    }

    /// A browser tab, for one, listens nowhere.
    pub fn is_dialable(&self) -> bool {
        self.port > 0 || self.host.contains("://")
    }

    pub fn is_websocket(&self) -> bool {
        self.host.starts_with("ws://") || self.host.starts_with("wss://")
    }
}
