use std::collections::BTreeMap;

use minium::persist::{Request, Response, Step};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stream {
    pub bytes: Vec<u8>,
    /// How much would survive a power cut; `None` if the stream itself might not.
    flushed: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Disk(pub BTreeMap<String, Stream>);

impl Disk {
    pub fn put(&mut self, name: &str, bytes: Vec<u8>) {
        self.0.insert(name.into(), Stream { flushed: Some(bytes.len()), bytes });
    }

    pub fn bytes(&mut self, name: &str) -> &mut Vec<u8> {
        &mut self.0.get_mut(name).unwrap().bytes
    }

    pub fn size(&self) -> usize {
        self.0.values().map(|stream| stream.bytes.len()).sum()
    }

    pub fn apply(&mut self, step: Step) {
        match step {
            Step::Append { name, offset, bytes } => {
                let stream = self.0.entry(name).or_default();
                assert_eq!(stream.bytes.len() as u64, offset);
                stream.bytes.extend(bytes);
            }
            Step::Flush { name } => {
                let bytes = std::mem::take(self.bytes(&name));
                self.put(&name, bytes);
            }
            Step::Replace { name, bytes } => self.put(&name, bytes),
            Step::Truncate { name, length } => {
                let bytes = self.bytes(&name)[..length as usize].to_vec();
                self.put(&name, bytes);
            }
            Step::Claim { .. } | Step::Clear { .. } | Step::Guard { .. } => {
                unreachable!("only tabs ask for these")
            }
            Step::Remove { name } => assert!(self.0.remove(&name).is_some()),
        }
    }

    pub fn answer(&mut self, request: Request) -> Response {
        match request {
            Request::List => Response::Listing(
                self.0.iter().map(|(name, it)| (name.clone(), it.bytes.len() as u64)).collect(),
            ),
            Request::Read { name, offset } => {
                Response::Bytes(self.bytes(&name)[offset as usize..].iter().copied().take(70_001).collect())
            }
            Request::Yield => Response::Written,
            Request::Census => unreachable!("only tabs ask for it"),
            Request::Write { steps } => {
                steps.into_iter().for_each(|step| self.apply(step));
                Response::Written
            }
        }
    }

    /// The process dies partway through a write.
    pub fn interrupt(&mut self, mut steps: Vec<Step>, random: &mut fastrand::Rng) {
        steps.truncate(random.usize(..=steps.len()));
        if let Some(Step::Append { bytes, .. }) = steps.last_mut() {
            bytes.truncate(random.usize(..=bytes.len()));
        }
        steps.into_iter().for_each(|step| self.apply(step));
    }

    /// What was not flushed is cut short, or ends in zeros.
    pub fn cut_power(&mut self, random: &mut fastrand::Rng) {
        for (name, Stream { mut bytes, flushed }) in std::mem::take(&mut self.0) {
            let (len, kept) = (bytes.len(), random.usize(flushed.unwrap_or(0)..=bytes.len()));
            bytes.truncate(kept);
            bytes.resize(if random.bool() { len } else { kept }, 0);
            if flushed.is_some() || random.bool() {
                self.put(&name, bytes);
            }
        }
    }
}
