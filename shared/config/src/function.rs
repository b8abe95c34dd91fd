//! Which of a config's secrets each deployed function uses. Its role may read those, and no others.

use crate::{Config, Destination, SecretRef};

/// One of a stack's Lambda functions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Intake,
    Processor,
    Sweeper,
    Api,
}

impl Function {
    pub const ALL: [Self; 4] = [Self::Intake, Self::Processor, Self::Sweeper, Self::Api];

    /// Its resource's name in the template.
    pub fn name(self) -> &'static str {
        match self {
            Self::Intake => "Intake",
            Self::Processor => "Processor",
            Self::Sweeper => "Sweeper",
            Self::Api => "Api",
        }
    }
}

impl Config {
    /// Those of [`Self::secret_refs`] that `function` uses.
    /// The api function and the processor have them all between them, so that `doctor` can check each one.
    pub fn secrets_of(&self, function: Function) -> Vec<(String, &SecretRef)> {
        self.secret_refs().into_iter().filter(|(key, _)| self.is_used_by(function, key)).collect()
    }

    fn is_used_by(&self, function: Function, key: &str) -> bool {
        let is_taken_by = |source: &str, test: fn(&Destination) -> bool| {
            let mut destinations = self.destinations.values();
            destinations.any(|destination| test(destination) && destination.sources.iter().any(|name| name == source))
        };
        match (&key.split('.').collect::<Vec<_>>()[..], function) {
            (["destinations", name, ..], Function::Intake) => {
                self.sources.values().any(|source| source.replies.come_from(name))
            }
            (["destinations", ..], _) => function == Function::Processor,
            (["sources", name, "secrets"], Function::Processor) => is_taken_by(name, Destination::signs_as_vendor),
            // The sweeper and the api function verify refused requests again.
            (["sources", _, "secrets" | "verify_token"], _) => function != Function::Processor,
            // The only other secret of a source is its `api_key`.
            (["sources", name, ..], _) => {
                let reconciles = self.sources[*name].reconcile.is_some();
                let is_fetched = is_taken_by(name, |destination| destination.fetch_latest);
                match function {
                    Function::Intake => false,
                    Function::Processor => is_fetched,
                    Function::Sweeper => reconciles,
                    Function::Api => reconciles || !is_fetched,
                }
            }
            _ => function == Function::Api,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_has_the_secrets_that_it_uses_and_no_others() {
        let config = Config::parse(
            r#"
            api = { admin_keys = ["secret:admin"], operator_keys = ["secret:on-call"], read_keys = ["secret:support"], publish_keys = ["secret:publish"] }
            [sources]
            a = { vendor = "stripe", secrets = ["secret:a"], api_key = "secret:a-fetch" }
            b = { vendor = "stripe", secrets = ["secret:b"], api_key = "secret:b-reconcile", reconcile = { every = "15m" } }
            c = { vendor = "meta", secrets = ["secret:c"], verify_token = "secret:c-token" }
            d = { vendor = "slack", secrets = ["secret:d"], reply_from = "z" }
            [destinations]
            x = { url = "https://x.example.com", sources = ["a"], secrets = ["secret:x"], fetch_latest = true }
            y = { url = "https://y.example.com", sources = ["b"], sign = "vendor", headers = { key = "secret:y" } }
            z = { url = "https://z.example.com", sources = ["d"], secrets = ["secret:z"] }
            "#,
        )
        .unwrap();
        let names = |function| {
            let references = config.secrets_of(function).into_iter();
            references.map(|(_, secret)| secret.to_string().replace("secret:", "")).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(names(Function::Intake), "a b c c-token d z");
        assert_eq!(names(Function::Processor), "a-fetch b x y z");
        assert_eq!(names(Function::Sweeper), "a b b-reconcile c c-token d");
        assert_eq!(names(Function::Api), "admin on-call support publish a b b-reconcile c c-token d");
    }
}
