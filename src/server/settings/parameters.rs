//! The stored parameters, a note for each.

use serde::{Deserialize, Serialize};

use super::{Baseline, Settings, encode};
use crate::server::Server;
use crate::server::config::{Access, Parameter};

/// With the parameter's name after it.
pub(super) const PREFIX: &[u8] = b"parameter:";

#[derive(Serialize, Deserialize)]
struct Record {
    baseline: Baseline,
    #[serde(with = "serde_bytes")]
    value: Vec<u8>,
}

fn note_of(parameter: Parameter) -> Vec<u8> {
    [PREFIX, parameter.name().as_bytes()].concat()
}

pub(super) fn live_parameters() -> impl Iterator<Item = Parameter> {
    Parameter::all().filter(|parameter| parameter.access == Access::Live)
}

impl Settings {
    pub(super) fn baseline_of(&mut self, parameter: Parameter) -> Baseline {
        let is_given = self.opened_with.extras.given.contains(&parameter.names);
        let given = is_given.then(|| parameter.get(&mut self.opened_with));
        self.baseline(given)
    }
}

impl Server {
    /// The parameter's value, if that is not the one that the store was opened with.
    pub(super) fn changed_value(&mut self, parameter: Parameter) -> Option<Vec<u8>> {
        let value = parameter.get(&mut self.config);
        (value != parameter.get(&mut self.settings.opened_with)).then_some(value)
    }

    /// The names and values of the parameters that CONFIG SET has changed.
    pub fn changed_parameters(&mut self) -> Vec<(&'static str, Vec<u8>)> {
        live_parameters().filter_map(|it| Some((it.name(), self.changed_value(it)?))).collect()
    }

    pub(super) fn is_stored(&self, parameter: Parameter) -> bool {
        self.notes.get(&note_of(parameter)).is_some()
    }

    /// Follows CONFIG SET. A host that hibernates may drop the engine at any time, and nobody would notice.
    pub fn store_if_due(&mut self, parameter: Parameter) {
        if parameter.is_secret() || self.host.hibernates {
            self.store_parameter(parameter);
        }
    }

    /// CONFIG REWRITE.
    pub fn store_parameters(&mut self) {
        live_parameters().for_each(|parameter| self.store_parameter(parameter));
    }

    fn store_parameter(&mut self, parameter: Parameter) {
        let baseline = self.settings.baseline_of(parameter);
        let record = self.changed_value(parameter).map(|value| encode(&Record { baseline, value }));
        self.store_setting(&note_of(parameter), record);
    }
}

pub(super) fn restore(s: &mut Server) {
    for parameter in live_parameters() {
        let name = note_of(parameter);
        let Some(Record { baseline, value }) = s.notes.record(&name) else { continue };
        let is_overridden = s.settings.baseline_of(parameter).overrides(&baseline);
        if is_overridden || parameter.set(&mut s.config, &value).is_err() {
            s.store_setting(&name, None);
        }
    }
    s.apply_config();
}
