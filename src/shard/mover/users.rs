//! Comparing the users of a new store with those of the shards, from their replies to ACL LIST.

#[derive(PartialEq)]
pub struct User<'a> {
    pub name: &'a [u8],
    pub rules: Vec<&'a [u8]>,
}

impl User<'_> {
    fn has(&self, rule: &str) -> bool {
        self.rules.contains(&rule.as_bytes())
    }

    /// All but its passwords, since each store may have its own.
    fn rights(&self) -> impl Iterator<Item = &[u8]> {
        self.rules.iter().copied().filter(|rule| *rule != b"nopass" && !rule.starts_with(b"#"))
    }

    fn is_as_closed_as(&self, model: &User) -> bool {
        self.rights().eq(model.rights()) && (!self.has("nopass") || model.has("nopass"))
    }
}

/// Those of one store.
pub struct Users<'a>(Vec<User<'a>>);

impl<'a> Users<'a> {
    pub fn parse(lines: &'a [Vec<u8>]) -> Self {
        let user = |line: &'a Vec<u8>| {
            let mut words = line.split(|byte| *byte == b' ').skip(1);
            User { name: words.next().unwrap_or_default(), rules: words.collect() }
        };
        Self(lines.iter().map(user).collect())
    }

    fn get(&self, name: &[u8]) -> Option<&User<'a>> {
        self.0.iter().find(|user| user.name == name)
    }
}

/// A user of the new store that could get in, or do something, where it could on none of the shards.
pub fn too_open<'a>(own: &'a Users, shards: &[Users]) -> Option<&'a User<'a>> {
    own.0.iter().find(|user| {
        let mut models = shards.iter().filter_map(|users| users.get(user.name));
        !user.has("off") && !models.any(|model| user.is_as_closed_as(model))
    })
}

/// The users that are the same on all shards, and that the new store does not have.
pub fn lacking<'a>(own: &Users, shards: &'a [Users]) -> Vec<&'a User<'a>> {
    let Some((first, others)) = shards.split_first() else { return Vec::new() };
    let is_common = |user: &User| others.iter().all(|users| users.get(user.name) == Some(user));
    first.0.iter().filter(|user| own.get(user.name).is_none() && is_common(user)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The users of one store are separated by semicolons. Gives the one that is too open, and those to copy.
    fn compare(own: &str, shards: &[&str]) -> (String, String) {
        let lines = |text: &str| text.split(';').map(|user| format!("user {user}").into_bytes()).collect();
        let (own, shards): (Vec<_>, Vec<Vec<_>>) = (lines(own), shards.iter().copied().map(lines).collect());
        let (own, shards) =
            (Users::parse(&own), shards.iter().map(|it| Users::parse(it)).collect::<Vec<_>>());
        let name = |user: &User| String::from_utf8_lossy(user.name).into_owned();
        (
            too_open(&own, &shards).map(name).unwrap_or_default(),
            lacking(&own, &shards).into_iter().map(name).collect(),
        )
    }

    #[test]
    fn a_user_must_be_off_or_as_closed_as_on_one_shard() {
        let shards = ["a on #1 ~* +get;b on nopass ~x,~y +get", "a on #2 ~* +set"];
        for own in ["a on #3 ~* +get", "a on ~* +set", "a off nopass ~* +@all", "b on #1 ~x,~y +get", "c off"]
        {
            assert_eq!(compare(own, &shards).0, "", "{own}");
        }
        for own in ["a on nopass ~* +get", "a on #1 ~* +get +set", "b on nopass ~x ~y +get", "c on #1 -@all"]
        {
            assert_eq!(compare(own, &shards).0, own[..1], "{own}");
        }
    }

    #[test]
    fn only_users_that_all_shards_agree_on_are_copied() {
        let shards =
            ["a on #1;b on #1;c on #1;d on #1;e on ~x,~y", "a on #1;b on #1;c on #2;e on ~x ~y;f on"];
        assert_eq!(compare("a off", &shards).1, "b");
    }
}
