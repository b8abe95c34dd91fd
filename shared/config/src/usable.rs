//! Checks of a valid config against where it will run, and against the secrets that it will sign with.

use hookhaven_vendors::Secret;
use url::{Host, Url};

use crate::{Config, ConfigError, Destination, Source};

impl Config {
    /// Refuses a URL that names this machine. In a deployed gateway it would name the Lambda function itself.
    pub fn check_reachable_from_aws(&self) -> Result<(), ConfigError> {
        let mut urls = Vec::new();
        for (name, http) in self.http_destinations() {
            urls.extend(http.url.plain().map(|url| (format!("destinations.{name}.url"), url)));
            let token_url = http.oauth2.as_ref().map(|oauth2| &oauth2.token_url);
            urls.extend(token_url.map(|url| (format!("destinations.{name}.oauth2.token_url"), url)));
        }
        for (name, source) in &self.sources {
            urls.extend(source.api.as_ref().map(|api| (format!("sources.{name}.api_url"), &api.url)));
        }
        urls.extend(self.outbound.proxy.as_ref().map(|url| ("outbound.proxy".to_owned(), url)));
        let Some((key, url)) = urls.into_iter().find(|(_, url)| is_this_machine(url)) else { return Ok(()) };
        let problem = format!(
            "{key}: a deployed gateway cannot reach {}, which is your own machine. Use an address that AWS can reach. \
             `hookhaven listen` forwards a deployed gateway's events to this machine",
            url.host_str().unwrap_or_default()
        );
        Err(self.error(problem))
    }

    /// The sources whose secrets sign the requests to `destination`. There are none without `sign = "vendor"`.
    pub fn signing_sources(&self, destination: &Destination) -> Vec<&Source> {
        if !destination.signs_as_vendor() {
            return Vec::new();
        }
        destination.sources.iter().filter_map(|name| self.sources.get(name)).collect()
    }

    /// Refuses a key that can only verify, as the one that `source` signs the requests to `destination` with.
    pub fn check_signing_key(
        &self,
        destination: &Destination,
        source: &Source,
        key: &Secret,
    ) -> Result<(), ConfigError> {
        if !source.verifier.only_verifies(key) {
            return Ok(());
        }
        let problem = format!(
            "destinations.{}.sign: cannot sign as source `{}` does: its secret is a public key, which can only verify. \
             Use sign = \"standard\", or set `sources` to leave it out",
            destination.name, source.name
        );
        Err(self.error(problem))
    }
}

fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            matches!(name, "localhost" | "host.docker.internal") || name.ends_with(".localhost")
        }
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.to_canonical().is_unspecified(),
        None => false,
    }
}
