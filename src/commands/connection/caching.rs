//! Turning client-side caching on and off.

use crate::server::prelude::*;
use crate::server::{ClientRef, Mode, TrackingOptions};

fn parse_tracking(s: &Server, words: Args) -> Outcome<TrackingOptions> {
    let (mut parsed, mut options) = (TrackingOptions::default(), Options(words));
    while let Some(option) = options.keyword() {
        match &*option {
            b"redirect" => {
                let word = options.value()?;
                if parsed.redirect.is_some() {
                    return Err("ERR A client can only redirect to a single other client".into());
                }
                if s.guard().is_some() {
                    return Err("NOPERM No permissions to redirect to another client".into());
                }
                let id = integer(word)? as u64;
                let found = s.clients.iter().find(|(_, client)| client.id == id);
                let (handle, _) = found.ok_or("ERR The client ID you want redirect to does not exist")?;
                parsed.redirect = Some(ClientRef { handle, id });
            }
            b"prefix" => parsed.prefixes.push(options.value()?.into()),
            b"bcast" => parsed.broadcast = true,
            b"optin" => parsed.opt_in = true,
            b"optout" => parsed.opt_out = true,
            b"noloop" => parsed.no_loop = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(parsed)
}

/// `old` is what the connection has now, if it is tracking.
fn check_tracking(new: &TrackingOptions, old: Option<&TrackingOptions>) -> Outcome {
    const RESTART: &[u8] =
        b" before disabling tracking for this client, and then re-enabling it with a different mode.";
    if !new.broadcast && !new.prefixes.is_empty() {
        return Err("ERR PREFIX option requires BCAST mode to be enabled".into());
    }
    if old.is_some_and(|old| old.broadcast != new.broadcast) {
        return Err(Error::join(&[b"ERR You can't switch BCAST mode on/off", RESTART]));
    }
    if new.broadcast && (new.opt_in || new.opt_out) {
        return Err("ERR OPTIN and OPTOUT are not compatible with BCAST".into());
    }
    if new.opt_in && new.opt_out {
        return Err("ERR You can't specify both OPTIN mode and OPTOUT mode".into());
    }
    if old.is_some_and(|old| new.opt_in && old.opt_out || new.opt_out && old.opt_in) {
        return Err(Error::join(&[b"ERR You can't switch OPTIN/OPTOUT mode", RESTART]));
    }
    for (index, prefix) in new.prefixes.iter().enumerate() {
        let existing = old.map_or(&[][..], |old| &old.prefixes);
        for (others, which) in [(existing, "an existing"), (&new.prefixes[index + 1..], "another provided")] {
            if let Some(other) =
                others.iter().find(|other| other.starts_with(prefix) || prefix.starts_with(other))
            {
                let rule = b"'. Prefixes for a single client must not overlap.";
                let parts = [
                    b"ERR Prefix '",
                    &prefix[..],
                    b"' overlaps with ",
                    which.as_bytes(),
                    b" prefix '",
                    other,
                    rule,
                ];
                return Err(Error::join(&parts));
            }
        }
    }
    Ok(())
}

pub fn client_tracking(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let mut options = parse_tracking(s, &args[3..])?;
    if on_or_off(args[2])? {
        let client = &mut s.clients[s.current];
        check_tracking(&options, client.mode.contains(Mode::TRACKING).then_some(&client.tracking))?;
        if options.broadcast && options.prefixes.is_empty() {
            options.prefixes.push(Box::default());
        }
        for prefix in std::mem::replace(&mut options.prefixes, std::mem::take(&mut client.tracking.prefixes))
        {
            if let Err(place) = options.prefixes.binary_search(&prefix) {
                s.tracking.prefixes.add(&prefix, s.current);
                options.prefixes.insert(place, prefix);
            }
        }
        client.tracking = options;
        client.mode.insert(Mode::TRACKING);
    } else {
        s.tracking.stop(&mut s.clients, s.current);
    }
    out.ok();
    Ok(())
}

pub fn client_caching(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let client = s.client();
    let refusal = match &*keyword(args[2]) {
        _ if !client.mode.contains(Mode::TRACKING) => {
            "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled"
        }
        b"yes" if !client.tracking.opt_in => {
            "ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode."
        }
        b"no" if !client.tracking.opt_out => {
            "ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode."
        }
        b"yes" | b"no" => {
            client.mode.insert(Mode::CACHING);
            out.ok();
            return Ok(());
        }
        _ => return Err(Error::SYNTAX),
    };
    Err(refusal.into())
}

pub fn client_getredir(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.integer(s.client().redirection());
    Ok(())
}

pub fn client_trackinginfo(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let client = s.client();
    let (options, on, caching) =
        (&client.tracking, client.mode.contains(Mode::TRACKING), client.mode.contains(Mode::CACHING));
    let flags = [
        (true, if on { "on" } else { "off" }),
        (options.broadcast, "bcast"),
        (options.opt_in, "optin"),
        (options.opt_in && caching, "caching-yes"),
        (options.opt_out, "optout"),
        (options.opt_out && caching, "caching-no"),
        (options.no_loop, "noloop"),
        (options.redirect_broken, "broken_redirect"),
    ];
    out.map(3);
    out.text("flags");
    out.set(flags.iter().filter(|(set, _)| *set).count());
    flags.iter().filter(|(set, _)| *set).for_each(|(_, name)| out.text(name));
    out.text("redirect");
    out.integer(client.redirection());
    out.text("prefixes");
    out.array(options.prefixes.len());
    options.prefixes.iter().for_each(|prefix| out.bulk(prefix));
    Ok(())
}
