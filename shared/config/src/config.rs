//! Loading a config, and the questions that are asked of a whole one.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use crate::error::{Origin, excerpt};
use crate::{
    AttachedFile, Config, ConfigError, Destination, DestinationKind, HttpDestination, SecretRef, Signing, Source, read,
};

const LARGEST_FILE: usize = 1024 * 1024;

impl Config {
    /// Checks a config's text. A relative `file:` secret stays relative to the working folder.
    pub fn parse(text: &str) -> Result<Config, ConfigError> {
        Self::from_bytes(text.as_bytes(), Origin::default())
    }

    /// Reads and checks a config file. A relative `file:` secret is relative to that file.
    pub fn load(path: &Path) -> Result<Config, ConfigError> {
        let origin = Origin { file: Some(path.to_owned()), ..Origin::default() };
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes)) {
            Ok(_) => Self::from_bytes(&bytes, origin),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(origin.error(None, "there is no such file. `hookhaven init` writes a starter config"))
            }
            Err(error) => Err(origin.error(None, format!("cannot be read: {error}"))),
        }
    }

    fn from_bytes(bytes: &[u8], origin: Origin) -> Result<Config, ConfigError> {
        if bytes.len() > LARGEST_FILE {
            return Err(origin.error(None, "a config can be at most 1 MiB"));
        }
        let text = str::from_utf8(bytes).map_err(|_| origin.error(None, "the file is not UTF-8. Save it as UTF-8"))?;
        read::config(text.trim_start_matches('\u{feff}'), origin)
    }

    /// Refuses what works only on the user's own machine: `env:` and `file:` secrets, and files outside its folder.
    pub fn check_deployable(&self) -> Result<(), ConfigError> {
        if let Some((key, file)) = self.files().into_iter().find(|(_, file)| !file.is_within_folder()) {
            let fix = "Move it into the config's folder or below, and write its path from there";
            let problem = format!("{key} = \"{}\": a deploy cannot package this file. {fix}", excerpt(&file.path));
            return Err(self.error(problem));
        }
        let first = self
            .secret_refs()
            .into_iter()
            .filter(|(_, reference)| matches!(reference, SecretRef::Env(_) | SecretRef::File(_)))
            .map(|(key, reference)| (key, reference.clone()))
            .map(|place| (self.origin.secret_lines.get(&place).copied(), place))
            .min();
        let Some((line, (key, reference))) = first else { return Ok(()) };
        let fix = "Write \"secret:NAME\" and store it with `hookhaven secret set NAME --stack STACK`, \
                   or use \"ssm:NAME\" or \"secretsmanager:ID\"";
        Err(self.origin.error(line, format!("{key} = \"{reference}\": a deployed gateway cannot read this. {fix}")))
    }

    /// Every reference to a secret, with the key that holds it, such as `sources.stripe.secrets`.
    pub fn secret_refs(&self) -> Vec<(String, &SecretRef)> {
        fn under<'a>(
            key: String,
            references: impl IntoIterator<Item = &'a SecretRef>,
        ) -> impl Iterator<Item = (String, &'a SecretRef)> {
            references.into_iter().map(move |reference| (key.clone(), reference))
        }

        let mut all = Vec::new();
        for (list, keys) in self.api.lists() {
            all.extend(under(list.into(), keys));
        }
        for (name, source) in &self.sources {
            all.extend(under(format!("sources.{name}.secrets"), &source.secrets));
            all.extend(under(format!("sources.{name}.verify_token"), &source.verify_token));
            all.extend(under(format!("sources.{name}.api_key"), source.api.as_ref().map(|api| &api.key)));
        }
        for (name, http) in self.http_destinations() {
            let in_destination = |(key, reference)| (format!("destinations.{name}.{key}"), reference);
            all.extend(http.secret_refs().into_iter().map(in_destination));
        }
        all
    }

    /// Every file that the config names, with the key that holds it, such as `destinations.chat.transform`.
    pub fn files(&self) -> Vec<(String, &AttachedFile)> {
        let mut all = Vec::new();
        for (name, destination) in &self.destinations {
            let mut files = vec![("transform", destination.transform.as_ref())];
            if let Some(http) = destination.http() {
                files.push(("ca", http.ca.as_ref()));
                files.push(("client_cert", http.client_cert.as_ref().map(|cert| &cert.chain)));
            }
            all.extend(files.into_iter().filter_map(|(key, file)| Some((format!("destinations.{name}.{key}"), file?))));
        }
        all
    }

    /// Each destination that has a `url`, with its name.
    pub(crate) fn http_destinations(&self) -> impl Iterator<Item = (&String, &HttpDestination)> {
        self.destinations.iter().filter_map(|(name, destination)| Some((name, destination.http()?)))
    }

    /// A mistake that a later check found in the config or in one of its files.
    pub fn error(&self, problem: impl Into<String>) -> ConfigError {
        self.origin.error(None, problem)
    }

    /// The source that a URL names. Letter case does not matter, since no two names differ only in that.
    pub fn source_named(&self, name: &str) -> Option<&Source> {
        self.sources.get(name).or_else(|| self.sources.values().find(|source| source.name.eq_ignore_ascii_case(name)))
    }

    /// The keys under the heading `[KIND.NAME]`, with their values as TOML. Whatever could be a secret is hidden.
    pub fn written(&self, kind: &str, name: &str) -> &[(String, String)] {
        self.origin.sections.get(&format!("{kind}.{name}")).map_or(&[], Vec::as_slice)
    }

    /// The largest sum of waits of any retry schedule, the outbound one included, before jitter.
    pub fn longest_schedule(&self) -> Duration {
        let schedules = self.destinations.values().map(|destination| &destination.retry).chain([&self.outbound.retry]);
        schedules.map(|waits| waits.iter().sum()).max().unwrap_or_default()
    }
}

/// What follows `/in/` in a URL's path, if it has that. People type these URLs into vendors' forms, so stray slashes
/// and letter case are forgiven. What comes before, such as an API's stage, is ignored.
pub fn source_in_path(path: &str) -> Option<&str> {
    let start = path.as_bytes().windows(4).position(|window| window.eq_ignore_ascii_case(b"/in/"))?;
    Some(path[start + 4..].trim_matches('/'))
}

impl Source {
    /// The path that its vendor is given, with a placeholder for a tenant.
    pub fn path(&self) -> String {
        format!("/in/{}{}{}", self.name, if self.tenants { "/TENANT" } else { "" }, self.verifier.token_in_url())
    }
}

impl Destination {
    /// Whether the destination takes this source and type, before its filters. An event with no type has `""`.
    pub fn takes(&self, source: &str, event_type: &str) -> bool {
        self.sources.iter().any(|name| name == source) && self.types.matches(event_type)
    }

    pub(crate) fn http(&self) -> Option<&HttpDestination> {
        if let DestinationKind::Http(http) = &self.kind { Some(http) } else { None }
    }

    /// Whether it has `sign = "vendor"`.
    pub(crate) fn signs_as_vendor(&self) -> bool {
        self.http().is_some_and(|http| matches!(http.sign, Signing::Vendor))
    }
}
