//! What a new shard takes over from those that are there.

use super::host::{Call, Host, Value, strings, tuple, unexpected};
use super::map::Map;
use super::users::{self, Users};
use super::{Fault, Outcome};

impl<V: Value> Host<V> {
    /// Fails, with nothing copied, if the store lets in more than the shards do.
    pub async fn copy_setup(&self, map: &Map, to: &str) -> Outcome<(), V> {
        let serving: Vec<_> =
            map.names.iter().map(String::as_str).filter(|it| map.slot_count(it) > 0).collect();
        self.copy_users(&serving, to).await?;

        let (mut parameters, mut scripts) = (Vec::new(), Vec::new());
        for setup in self.send_to_each(&serving, |name| Call::new(name, "MINIUM SHARD-SETUP")).await? {
            let [changed, loaded] = tuple(setup)?;
            for parameter in strings(changed)? {
                if !parameters.contains(&parameter) {
                    parameters.push(parameter);
                }
            }
            scripts.extend(strings(loaded)?);
        }
        for parameter in &parameters {
            self.copy_parameter(&serving, parameter, to).await?;
        }
        scripts.sort_unstable();
        scripts.dedup();
        self.send_all(scripts.into_iter().map(|it| Call::new(to, "SCRIPT LOAD").with(it)).collect()).await?;

        let catalog = strings(self.send(Call::new(map.home(), "MINIUM CATALOG")).await?)?;
        let records = catalog.as_chunks().0.iter();
        self.send_all(
            records
                .map(|[name, value]| Call::new(to, "MINIUM CATALOG").with(&name[..]).with(&value[..]))
                .collect(),
        )
        .await?;

        let libraries = self.send(Call::new(map.home(), "FUNCTION DUMP")).await?;
        self.send(Call::new(to, "FUNCTION RESTORE").relaying([libraries]).with("REPLACE")).await.map(drop)
    }

    /// Only if the shards agree on its value.
    async fn copy_parameter(&self, from: &[&str], parameter: &[u8], to: &str) -> Outcome<(), V> {
        let replies = self.send_to_each(from, |name| Call::new(name, "CONFIG GET").with(parameter)).await?;
        let mut pairs = replies.into_iter().map(strings).collect::<Outcome<Vec<_>, V>>()?;
        pairs.dedup();
        if let Ok([pair]) = <[_; 1]>::try_from(pairs) {
            self.send(pair.into_iter().fold(Call::new(to, "CONFIG SET"), Call::with)).await?;
        }
        Ok(())
    }

    /// The store's own users are only checked: to change them might lock its clients out.
    async fn copy_users(&self, from: &[&str], to: &str) -> Outcome<(), V> {
        let replies = self.send_to_each(&[&[to], from].concat(), |name| Call::new(name, "ACL LIST")).await?;
        let lists = replies.into_iter().map(strings).collect::<Outcome<Vec<_>, V>>()?;
        let all: Vec<_> = lists.iter().map(|lines| Users::parse(lines)).collect();
        let (own, shards) = all.split_first().ok_or_else(unexpected)?;
        if let Some(user) = users::too_open(own, shards) {
            return Err(Fault::Mismatch(format!(
                "The user \"{}\" of the store for \"{to}\" must be off, or have the rules of that user on the shards, \
                 and a password if it has one there",
                String::from_utf8_lossy(user.name)
            )));
        }
        for user in users::lacking(own, shards) {
            let call = Call::new(to, "ACL SETUSER").with(user.name).with("reset");
            self.send(user.rules.iter().copied().fold(call, Call::with)).await?;
        }
        Ok(())
    }

    async fn send_to_each(&self, names: &[&str], call: impl Fn(&str) -> Call<V>) -> Outcome<Vec<V>, V> {
        self.send_all(names.iter().map(|name| call(name)).collect()).await
    }
}
