//! Settings that are allowed but are probably not what their author meant.

use hookhaven_vendors::Verifier;

use crate::duration::DAY;
use crate::read::is_plain_http_to_a_network;
use crate::{Config, Destination, HeaderSetting, HttpDestination, Source, format_duration};

impl Config {
    /// One sentence or two for each doubtful setting, starting with its key.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.retention < 30 * DAY {
            warnings.push(format!(
                "retention: a resend after {} counts as a new event, and some vendors resend for 30 days",
                format_duration(self.retention)
            ));
        }
        if self.api.admin_keys.is_empty() {
            warnings.push("api.admin_keys: with none, nobody can inspect or replay a deployed gateway's events".into());
        }
        let lists = self.api.lists();
        for (place, (list, keys)) in lists.iter().enumerate() {
            for key in *keys {
                if let Some((other, _)) = lists[..place].iter().find(|(_, others)| others.contains(key)) {
                    warnings.push(format!("{list}: {key} is in {other} too, and has that role alone"));
                }
            }
        }
        for source in self.sources.values().filter(|source| !source.retired) {
            self.warn_of_source(source, &mut warnings);
        }
        for (name, destination) in &self.destinations {
            if let Some(http) = destination.http() {
                warn_of_http(name, http, &mut warnings);
            }
            if let Some(vendor) = self.vendor_whose_types_share_a_guard(destination) {
                warnings.push(format!(
                    "destinations.{name}.order: one guard spans several of {vendor}'s event types, so a newer event of \
                     one type supersedes an older event of another. Add per_type = true"
                ));
            }
        }
        for network in self.outbound.allow_networks.iter().filter(|network| network.prefix_len() == 0) {
            warnings
                .push(format!("outbound.allow_networks: {network} lets a tenant's endpoint reach any private address"));
        }
        warnings
    }

    /// A vendor's types say what happened, so one cannot stand in for another. A user's own may all be snapshots.
    fn vendor_whose_types_share_a_guard(&self, destination: &Destination) -> Option<&'static str> {
        let is_one_type = matches!(destination.types.patterns(), [only] if !only.contains('*'));
        if is_one_type || destination.order.as_ref().is_none_or(|order| order.per_type) {
            return None;
        }
        let sources = destination.sources.iter().filter_map(|name| self.sources.get(name));
        sources.map(|source| &source.verifier).find(|verifier| verifier.has_vendor_types()).map(Verifier::vendor)
    }

    fn warn_of_source(&self, source: &Source, warnings: &mut Vec<String>) {
        let name = &source.name;
        let taken = self.destinations.values().any(|destination| destination.sources.contains(name));
        if !taken && !source.ignore.is_all() {
            warnings.push(format!(
                "sources.{name}: no destination takes it, so its events will be dead-lettered. \
                 Add a destination, or set ignore = [\"*\"]"
            ));
        }
        let takes_whole = |taker: &Destination| taker.sources.contains(name) && taker.types.matches("");
        if taken && source.verifier.has_batches() && !source.split && !self.destinations.values().any(takes_whole) {
            warnings.push(format!(
                "sources.{name}.split: a whole batch may have no type, and then only a destination without `types` takes it"
            ));
        }
        if source.verifier.needs_verify_token() && source.verify_token.is_none() {
            warnings.push(format!("sources.{name}: without `verify_token`, the vendor's handshake is refused"));
        }
        if source.expect.iter().any(|rule| !rule.is_always() && rule.zone.is_none()) {
            warnings.push(format!("sources.{name}.expect: days and hours without a `zone` are in UTC"));
        }
    }
}

fn warn_of_http(name: &str, http: &HttpDestination, warnings: &mut Vec<String>) {
    if http.url.plain().is_some_and(is_plain_http_to_a_network) {
        warnings.push(format!("destinations.{name}.url: events cross the network unencrypted. Use HTTPS"));
    }
    for (header, setting) in &http.headers {
        let is_credential = ["authorization", "api-key", "token"].iter().any(|word| header.as_str().ends_with(word));
        if is_credential && matches!(setting, HeaderSetting::Plain(_)) {
            warnings.push(format!(
                "destinations.{name}.headers.{header}: a plain value is deployed as text, and is not masked in \
                 replies. If it is a secret, write \"secret:NAME\""
            ));
        }
    }
}
