//! The checked form of `hookhaven.toml`. Every default is filled in, and every name that it uses exists.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use hookhaven_vendors::{AddressList, Field, Verifier};
use ipnet::IpNet;
use url::Url;

use crate::error::Origin;
use crate::{AttachedFile, Catalogue, Expectation, Filter, HttpDestination, Portal, Replies, SecretRef, TypePatterns};

/// The source of the messages that the user publishes. No configured source may take this name.
pub const OUTBOUND_SOURCE: &str = "outbound";

/// The source of the gateway's own events. A destination takes them only by naming it.
pub const OPERATIONAL_SOURCE: &str = "hookhaven";

/// A whole gateway's settings.
#[derive(Debug, Clone)]
pub struct Config {
    /// How long an event is kept, and so how long a resend is recognised.
    pub retention: Duration,
    pub api: Api,
    pub sources: BTreeMap<String, Source>,
    pub destinations: BTreeMap<String, Destination>,
    pub outbound: Outbound,
    pub(crate) origin: Origin,
}

/// Who may call the API. With no key, nobody may.
#[derive(Debug, Clone, Default)]
pub struct Api {
    pub admin_keys: Vec<SecretRef>,
    pub operator_keys: Vec<SecretRef>,
    pub read_keys: Vec<SecretRef>,
    pub publish_keys: Vec<SecretRef>,
}

impl Api {
    /// Each list of keys with its name in the config, from the most rights to the fewest.
    pub fn lists(&self) -> [(&'static str, &[SecretRef]); 4] {
        [
            ("api.admin_keys", &self.admin_keys),
            ("api.operator_keys", &self.operator_keys),
            ("api.read_keys", &self.read_keys),
            ("api.publish_keys", &self.publish_keys),
        ]
    }
}

/// One vendor account that posts to `/in/{name}`.
#[derive(Debug, Clone)]
pub struct Source {
    pub name: String,
    pub verifier: Verifier,
    /// The current secret first, then those being retired.
    pub secrets: Vec<SecretRef>,
    /// Whether each tenant posts to `/in/{name}/{tenant}`, with secrets that the table holds. `secrets` is then empty.
    pub tenants: bool,
    /// The second secret that Meta's handshake carries.
    pub verify_token: Option<SecretRef>,
    pub replies: Replies,
    /// Types that no destination needs.
    pub ignore: TypePatterns,
    /// Empty means any address.
    pub allow_ips: Vec<AllowedAddresses>,
    pub retired: bool,
    /// How long a refused request is kept, to be verified again. `None` keeps none.
    pub keep_refused: Option<Duration>,
    /// Whether the items of a batch become events of their own.
    pub split: bool,
    pub dedupe: Option<Dedupe>,
    pub expect: Vec<Expectation>,
    /// The vendor's own API, for reconciling and for fetching an object's latest state.
    pub api: Option<VendorApi>,
    pub reconcile: Option<Reconcile>,
}

/// One entry of `allow_ips`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AllowedAddresses {
    Network(IpNet),
    Published(AddressList),
}

/// A second deduplication, for events that are one although their ids differ.
#[derive(Debug, Clone)]
pub struct Dedupe {
    pub by: DedupeBy,
    pub types: TypePatterns,
    pub window: Duration,
}

/// What two events must share to count as one.
#[derive(Debug, Clone)]
pub enum DedupeBy {
    Body,
    Fields(Vec<Field>),
}

/// Where a vendor's API is, and the key to it.
#[derive(Debug, Clone)]
pub struct VendorApi {
    pub url: Url,
    pub key: SecretRef,
}

/// How to look for events that never arrived.
#[derive(Debug, Clone)]
pub struct Reconcile {
    pub every: Duration,
    /// `None` means the types that some destination takes.
    pub types: Option<TypePatterns>,
    pub vendor: ReconcileWith,
}

/// What each vendor needs to know to reconcile.
#[derive(Debug, Clone)]
pub enum ReconcileWith {
    Stripe {
        /// The ids of the endpoints that post to the source. If it is empty, they are found by their URL.
        endpoints: Vec<String>,
        /// Whether the key must be able to list thin endpoints too.
        thin: bool,
    },
    GitHub(GitHubHook),
    Shopify {
        resources: Vec<String>,
        subscriptions: Vec<String>,
        /// Without one, the API key is an access token that does not expire.
        app: Option<ShopifyApp>,
    },
}

/// A Shopify app that the gateway gets access tokens for.
#[derive(Debug, Clone)]
pub struct ShopifyApp {
    pub client_id: String,
    /// With it, the API key is the app's private key, in PEM. Without it, the API key is the app's client secret.
    pub key_id: Option<String>,
}

/// Which GitHub hook posts to a source.
#[derive(Debug, Clone)]
pub enum GitHubHook {
    Repository {
        repository: String,
        hook_id: u64,
    },
    Organization {
        organization: String,
        hook_id: u64,
    },
    /// The API key is the app's private key, in PEM.
    App {
        app_id: String,
    },
}

/// Where events go.
#[derive(Debug, Clone)]
pub struct Destination {
    pub name: String,
    pub kind: DestinationKind,
    pub sources: Vec<String>,
    pub types: TypePatterns,
    /// All must match.
    pub filters: Vec<Filter>,
    /// The waits between attempts. Exponential backoff is already expanded.
    pub retry: Vec<Duration>,
    /// The same for a request whose reply it gives. That is empty unless `retry` is written.
    pub reply_retry: Vec<Duration>,
    pub timeout: Duration,
    pub order: Option<Order>,
    pub fetch_latest: bool,
    /// The JavaScript module that changes what is sent.
    pub transform: Option<AttachedFile>,
    pub rate: Option<Rate>,
    pub concurrency: Option<NonZeroU32>,
    pub breaker: Option<Breaker>,
}

/// The kinds of destination, each with what it alone needs.
#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "a config is read once, and has few of these")]
pub enum DestinationKind {
    Http(HttpDestination),
    Sqs { queue_arn: String },
    Sns { topic_arn: String },
    EventBridge { bus_arn: String },
    Lambda { function_arn: String },
    S3(S3Destination),
    Handler { name: String },
}

/// Where in S3 events are archived.
#[derive(Debug, Clone)]
pub struct S3Destination {
    pub bucket: String,
    /// The start of each key. It is empty, or ends in `/`.
    pub prefix: String,
    /// The bucket's region, if that is not the gateway's own.
    pub region: Option<String>,
}

impl S3Destination {
    /// As `s3://bucket/prefix/`.
    pub fn url(&self) -> String {
        format!("s3://{}/{}", self.bucket, self.prefix)
    }
}

/// Keeps the versions of one resource from arriving out of order.
#[derive(Debug, Clone)]
pub struct Order {
    pub key: Field,
    pub version: Field,
    /// Whether a second event of the same version is superseded too.
    pub strict: bool,
    /// Whether an event is compared only with events of its own type.
    pub per_type: bool,
}

/// At most `count` attempts start in each `per`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    pub count: NonZeroU32,
    pub per: Duration,
}

/// When to stop sending to a failing destination, and how often to probe it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Breaker {
    /// Failures in a row that open it.
    pub after: NonZeroU32,
    pub cooldown: Duration,
    pub on: BreakOn,
}

/// The failures that count towards opening a breaker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BreakOn {
    Timeouts,
    /// Every failure that is retried.
    Failures,
}

/// Settings for the webhooks that the user sends.
#[derive(Debug, Clone)]
pub struct Outbound {
    pub retry: Vec<Duration>,
    pub timeout: Duration,
    /// Exempt from the address guard, and allowed plain HTTP.
    pub allow_networks: Vec<IpNet>,
    pub proxy: Option<Url>,
    /// How long an endpoint fails before the warning, and before it is disabled.
    pub warn_after: Duration,
    pub disable_after: Duration,
    /// How long a replaced secret still signs.
    pub rotation_overlap: Duration,
    /// Whether requests also carry their id, time and signature under Svix's names.
    pub svix_headers: bool,
    pub types: Catalogue,
    pub portal: Portal,
}
